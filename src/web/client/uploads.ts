import { type Extension, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, WidgetType } from "@codemirror/view";
import { createElement, fetchFromServer, findElement } from "./dom.ts";
import { createButton, createNotice } from "./notices.ts";

/** One file to upload, and the widget that marks the position of its link. Neither drafts nor saves contain widgets. */
class Upload extends WidgetType {
  readonly abortController = new AbortController();

  constructor(readonly file: File, readonly state: "pending" | "failed" = "pending") {
    super();
  }

  override toDOM(): HTMLElement {
    const { name } = this.file;
    if (this.state === "failed") return createElement("span", { className: "chip warning", textContent: name });
    const cancelButton = createButton("Stop", () => this.abortController.abort(new Error("the upload was stopped")));
    return createElement("span", { className: "chip upload", textContent: `Uploading ${name}…` }, cancelButton);
  }
}

const addUploadEffect = StateEffect.define<{ upload: Upload; position: number }>();
const removeUploadEffect = StateEffect.define<Upload>();

/** The position of each unfinished upload. It is mapped through edits, including the deletion of the text around it. */
const uploadPositionsField = StateField.define<Map<Upload, number>>({
  create: () => new Map(),
  update(previous, { changes, effects }) {
    const positions = new Map(previous.entries().map(([upload, position]) => [upload, changes.mapPos(position)]));
    for (const effect of effects) {
      if (effect.is(addUploadEffect)) positions.set(effect.value.upload, effect.value.position);
      else if (effect.is(removeUploadEffect)) positions.delete(effect.value);
    }
    return positions;
  },
  provide: (field) =>
    EditorView.decorations.from(field, (positions) =>
      Decoration.set(
        Array.from(positions, ([widget, position]) => Decoration.widget({ widget, side: -1 }).range(position)),
        true,
      )),
});

/** Uploads each pasted, dropped or attached file under the page's path, and inserts a link to it at the cursor. */
export class UploadManager {
  readonly extension: Extension = [
    uploadPositionsField,
    EditorView.domEventHandlers({
      // Office applications write both the copied text and an image of it to the clipboard. Paste the text in that case.
      paste: ({ clipboardData: data }) =>
        !(data?.types.includes("text/html") && data.getData("text/plain")) && this.#uploadFiles(data?.files),
      drop: (event, view) => {
        const anchor = view.posAtCoords(event);
        if (event.dataTransfer?.files.length && anchor !== null) view.dispatch({ selection: { anchor } });
        return this.#uploadFiles(event.dataTransfer?.files);
      },
    }),
  ];
  readonly #waitingNotice = createNotice("info", "The page will be saved when the uploads have finished.");
  /** The function that removes the marker and the message of a failed upload, by file name. */
  readonly #dismissersByName = new Map<string, () => void>();
  /** The submission that was deferred until no upload is pending. */
  #deferredSubmission?: SubmitEvent;

  constructor(private readonly form: HTMLFormElement, private readonly getView: () => EditorView) {
    const fileInput = findElement<HTMLInputElement>("[type=file]", form)!;
    fileInput.onchange = () => {
      this.#uploadFiles(fileInput.files!);
      fileInput.value = "";
    };
    form.addEventListener("submit", (event) => {
      if (!this.#hasPendingUploads()) return;
      event.preventDefault();
      this.#deferredSubmission = event;
      findElement(".panes", form)!.after(this.#waitingNotice);
    });
    addEventListener("beforeunload", (event) => this.#hasPendingUploads() && event.preventDefault());
  }

  #hasPendingUploads(): boolean {
    return this.getView().state.field(uploadPositionsField).keys().some(({ state }) => state === "pending");
  }

  /** Starts the uploads. Returns whether `files` is non-empty. */
  #uploadFiles(files: Iterable<File> = []): boolean {
    const view = this.getView();
    const fileList = [...files];
    for (const [index, file] of fileList.entries()) {
      this.#dismissersByName.get(file.name)?.();
      view.dispatch(view.state.replaceSelection(index > 0 ? "\n" : ""));
      const upload = new Upload(file);
      view.dispatch({ effects: addUploadEffect.of({ upload, position: view.state.selection.main.head }) });
      this.#runUpload(upload);
    }
    return fileList.length > 0;
  }

  /** Adds an upload of the same file with `state` at the position of `upload`, which it removes. */
  #replaceUpload(upload: Upload, state: Upload["state"]): Upload {
    const view = this.getView();
    const replacement = new Upload(upload.file, state);
    const position = view.state.field(uploadPositionsField).get(upload)!;
    view.dispatch({ effects: [removeUploadEffect.of(upload), addUploadEffect.of({ upload: replacement, position })] });
    return replacement;
  }

  async #runUpload(upload: Upload): Promise<void> {
    const { file, abortController: { signal } } = upload;
    const view = this.getView();
    let link: string;
    try {
      const response = await fetchFromServer(this.#formatUploadUrl(file), { method: "POST", body: file, signal });
      const { url } = await response.json();
      link = `${file.type.startsWith("image/") ? "!" : ""}[${file.name.replace(/[[\]\\]/g, "\\$&")}](${url})`;
    } catch (error) {
      return this.#reportFailure(this.#replaceUpload(upload, "failed"), error as Error);
    }
    const changes = view.state.changes({ from: view.state.field(uploadPositionsField).get(upload)!, insert: link });
    view.dispatch({ changes, selection: view.state.selection.map(changes, 1), effects: removeUploadEffect.of(upload) });
    if (!this.#hasPendingUploads() && this.#deferredSubmission) {
      const { submitter } = this.#deferredSubmission;
      this.#cancelDeferredSubmission();
      this.form.requestSubmit(submitter);
    }
  }

  #formatUploadUrl(file: File): string {
    const getValue = (name: string) => findElement<HTMLInputElement>(`[name=${name}]`, this.form)?.value.trim() ?? "";
    const segments = [...(getValue("path") || "uploads").split("/").filter(Boolean), file.name];
    return `/upload/${segments.map(encodeURIComponent).join("/")}?${new URLSearchParams({
      author: getValue("author"),
    })}`;
  }

  /** Displays `error` with a retry button. A deferred save is cancelled, because the page would lack the link. */
  #reportFailure(upload: Upload, error: Error): void {
    const consequence = this.#deferredSubmission ? " The page was not saved." : "";
    this.#cancelDeferredSubmission();
    const dismissFailure = () => {
      notice.remove();
      this.getView().dispatch({ effects: removeUploadEffect.of(upload) });
    };
    this.#dismissersByName.set(upload.file.name, dismissFailure);
    const notice = createNotice(
      "danger",
      `${upload.file.name} was not uploaded: ${error.message.replace(/\.$/, "")}.${consequence}`,
      createButton("Try again", () => (notice.remove(), this.#runUpload(this.#replaceUpload(upload, "pending")))),
      createButton("Dismiss", dismissFailure),
    );
    findElement(".panes", this.form)!.after(notice);
  }

  #cancelDeferredSubmission(): void {
    this.#deferredSubmission = undefined;
    this.#waitingNotice.remove();
  }
}

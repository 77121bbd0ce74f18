import { type EditorState, type Extension, type Range, StateField, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";
import { diffWordsWithSpace } from "diff";
import {
  type ConflictSides,
  findMarkedConflicts,
  type MarkedConflict,
  parseTitleConflict,
} from "../conflict_markers.ts";
import { createElement, findElement } from "./dom.ts";
import { createButton, createNotice } from "./notices.ts";

/** The sides that each button keeps, in order. */
const SIDES_BY_LABEL: Record<string, (keyof ConflictSides<unknown>)[]> = {
  "Keep mine": ["mine"],
  "Keep theirs": ["theirs"],
  "Keep both": ["mine", "theirs"],
};

/** These bound the cost of marking the differing words, which is repeated on each edit. */
const WORD_DIFF_LIMITS = { conflictCount: 20, maxEditLength: 100 };

/** The three buttons above a conflict. */
class ConflictButtonsWidget extends WidgetType {
  override eq(): boolean {
    return true;
  }

  override toDOM(view: EditorView): HTMLElement {
    const group = createElement("div", { className: "actions conflict-buttons", role: "group", ariaLabel: "Conflict" });
    for (const [label, sides] of Object.entries(SIDES_BY_LABEL)) {
      group.append(createButton(label, () => resolveConflict(view, view.posAtDOM(group), sides)));
    }
    return group;
  }
}

/** The conflicts are parsed from the markers in the text, so they can also be resolved by typing, and restored by undo. */
const conflictField = StateField.define({
  create: parseConflicts,
  update: (value, { docChanged, state }) => docChanged ? parseConflicts(state) : value,
  provide: (field) => EditorView.decorations.from(field, ({ decorations }) => decorations),
});

export const conflictExtension: Extension = conflictField;

function parseConflicts({ doc }: EditorState): { conflicts: MarkedConflict[]; decorations: DecorationSet } {
  const conflicts = findMarkedConflicts(doc.iterLines());
  const ranges = conflicts.slice(0, WORD_DIFF_LIMITS.conflictCount).flatMap((conflict) =>
    markDifferingWords(doc, conflict)
  );
  for (const { startIndex, separatorIndex, endIndex } of conflicts) {
    const widget = Decoration.widget({ widget: new ConflictButtonsWidget(), block: true, side: -1 });
    ranges.push(widget.range(doc.line(startIndex + 1).from));
    for (let index = startIndex; index <= endIndex; index++) {
      const side = index < separatorIndex ? "conflict-mine" : index > separatorIndex ? "conflict-theirs" : "";
      const marker = [startIndex, separatorIndex, endIndex].includes(index) ? "conflict-marker" : "";
      ranges.push(Decoration.line({ class: `${side} ${marker}`.trim() }).range(doc.line(index + 1).from));
    }
  }
  return { conflicts, decorations: Decoration.set(ranges, true) };
}

/** Marks the words that only one side of a conflict has. Marks nothing if the sides differ too much. */
function markDifferingWords(doc: Text, { startIndex, separatorIndex, endIndex }: MarkedConflict): Range<Decoration>[] {
  let [myPosition, theirPosition] = [doc.line(startIndex + 2).from, doc.line(separatorIndex + 2).from];
  const changes = diffWordsWithSpace(
    doc.sliceString(myPosition, doc.line(separatorIndex + 1).from),
    doc.sliceString(theirPosition, doc.line(endIndex + 1).from),
    { maxEditLength: WORD_DIFF_LIMITS.maxEditLength },
  ) ?? [];
  return changes.flatMap(({ added, removed, value: { length } }) => {
    const from = added ? theirPosition : myPosition;
    if (!added) myPosition += length;
    if (!removed) theirPosition += length;
    return added || removed ? Decoration.mark({ class: "conflict-word" }).range(from, from + length) : [];
  });
}

/** Replaces the conflict that starts at `position` with the lines of `sides`. */
function resolveConflict(view: EditorView, position: number, sides: (keyof ConflictSides<unknown>)[]): void {
  const { doc } = view.state;
  const { startIndex, separatorIndex, endIndex } = view.state.field(conflictField).conflicts
    .find(({ endIndex }) => doc.line(endIndex + 1).to >= position)!;
  const getLines = (start: number, end: number) =>
    Array.from({ length: end - start }, (_, offset) => doc.line(start + offset + 1).text);
  const linesBySide = {
    mine: getLines(startIndex + 1, separatorIndex),
    theirs: getLines(separatorIndex + 1, endIndex),
  };
  const lines = sides.flatMap((side) => linesBySide[side]);
  let [from, to] = [doc.line(startIndex + 1).from, doc.line(endIndex + 1).to];
  // A side without lines also removes one line break.
  if (lines.length === 0 && to < doc.length) to++;
  else if (lines.length === 0 && from > 0) from--;
  view.dispatch({ changes: { from, to, insert: lines.join("\n") }, selection: { anchor: from } });
  view.focus();
  showNextConflict(view, from - 1);
}

/** Moves the cursor to the first conflict that starts after `position`, wrapping around. */
function showNextConflict(view: EditorView, position: number): void {
  const starts = view.state.field(conflictField).conflicts.map(({ startIndex }) =>
    view.state.doc.line(startIndex + 1).from
  );
  const anchor = starts.find((start) => start > position) ?? starts.at(0);
  if (anchor === undefined) return;
  view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "start", yMargin: 80 }) });
}

export function countConflicts(view: EditorView): number {
  return view.state.field(conflictField).conflicts.length;
}

/** Displays the number of unresolved conflicts in `view`, and the buttons for a conflict in the title of `form`. */
export function initConflictControls(form: HTMLFormElement, view: EditorView): void {
  const counter = createElement("span");
  const nextButton = createButton("Next conflict", () => {
    view.focus();
    showNextConflict(view, view.state.selection.main.head);
  });
  const notice = createNotice("info", [counter], nextButton);
  const updateNotice = () => {
    const conflictCount = countConflicts(view);
    notice.hidden = conflictCount === 0;
    counter.textContent = `${conflictCount} unresolved conflict${conflictCount === 1 ? "" : "s"} in the text.`;
  };
  findElement(".panes", form)!.before(notice);
  form.addEventListener("input", updateNotice);
  updateNotice();
  showNextConflict(view, -1);
  // CodeMirror scrolls in its own animation frame, on a small screen past the message that the save was rejected.
  requestAnimationFrame(() => findElement("[role=alert]")?.scrollIntoView({ block: "nearest" }));
  initTitleConflict(findElement<HTMLInputElement>("[name=title]", form)!);
}

/** If `input` contains a title conflict, replaces it with both titles and the buttons until one is chosen. */
function initTitleConflict(input: HTMLInputElement): void {
  const titles = parseTitleConflict(input.value);
  if (!titles) return;
  const field = input.parentElement!;
  const buttons = Object.entries(SIDES_BY_LABEL).map(([label, sides]) =>
    createButton(label, () => {
      input.value = sides.map((side) => titles[side]).filter(Boolean).join(" / ");
      input.dispatchEvent(new Event("input", { bubbles: true }));
      field.hidden = false;
      group.remove();
      input.focus();
    })
  );
  const group = createElement(
    "div",
    { className: "box flush title-conflict", role: "group", ariaLabel: "Title conflict" },
    createElement("div", { className: "actions conflict-buttons" }, ...buttons),
    createElement("p", { className: "conflict-mine", textContent: `Your title: ${titles.mine}` }),
    createElement("p", { className: "conflict-theirs", textContent: `Their title: ${titles.theirs}` }),
  );
  field.hidden = true;
  field.after(group);
}

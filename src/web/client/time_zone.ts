import { findAllElements, findElement } from "./dom.ts";

/** Converts the displayed dates, which the server renders in UTC, and the search form's dates to the reader's time zone. */
export function initTimeZone(): void {
  const timeElements = findAllElements<HTMLTimeElement>("time[datetime]");
  const format = timeElements.length
    ? new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" })
    : null;
  for (const time of timeElements) {
    const date = new Date(time.dateTime);
    if (Number.isNaN(date.getTime()) || !time.dateTime.includes("T")) continue;
    time.title = format!.format(date);
    if (time.textContent !== time.dateTime.slice(0, 10)) continue;
    time.textContent = new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
  }

  const zoneInput = findElement<HTMLInputElement>("input[name=tz]");
  if (!zoneInput) return;
  const dateInputs = findAllElements<HTMLInputElement>("[type=date]", zoneInput.form!);
  const hasDate = () => dateInputs.some(({ value }) => value);
  const applyLocalZone = () => {
    const { timeZone } = new Intl.DateTimeFormat().resolvedOptions();
    findElement("[data-time-zone]")!.textContent = zoneInput.value = timeZone;
    zoneInput.disabled = !hasDate();
  };
  // Dates from the URL keep their zone until one is edited, since the displayed results are based on it.
  if (!dateInputs.some(({ defaultValue }) => defaultValue)) applyLocalZone();
  for (const input of dateInputs) input.addEventListener("input", applyLocalZone);
}

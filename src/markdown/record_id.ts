// The identifiers of decision records. The link index loads this module at start-up, so it must not load the grammar.

/** Returns the identifier by which other records refer to the page at `path`, if its name is like `0123-title`. */
export function getRecordId(path: string): string | undefined {
  const number = /(?:^|\/)(?:adr-)?(0\d{2,3})-[^/]+$/i.exec(path)?.[1];
  return number && formatRecordId(number);
}

export function formatRecordId(number: string): string {
  return `ADR-${number.padStart(4, "0")}`;
}

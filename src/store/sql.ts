export type SqlValue = string | number | Uint8Array | null;

/** An SQL statement or fragment. `values` are bound as parameters, so user input is never parsed as SQL. */
export class Sql {
  constructor(readonly text: string, readonly values: readonly SqlValue[] = []) {}
}

/** Caches the text of templates without nested `Sql`, so that statement lookups reuse one string and its hash. */
const plainTexts = new WeakMap<TemplateStringsArray, string>();

/**
 * Template tag that binds each interpolated value, inlines each interpolated `Sql`, and converts `undefined` to NULL.
 */
export function sql(strings: TemplateStringsArray, ...parts: (SqlValue | Sql | undefined)[]): Sql {
  const values: SqlValue[] = [];
  let isPlain = true;
  for (const part of parts) {
    if (part instanceof Sql) isPlain = false, values.push(...part.values);
    else values.push(part ?? null);
  }
  if (isPlain) return new Sql(plainTexts.get(strings) ?? plainTexts.getOrInsert(strings, strings.join("?")), values);
  let text = strings[0];
  parts.forEach((part, index) => text += (part instanceof Sql ? part.text : "?") + strings[index + 1]);
  return new Sql(text, values);
}

/** Joins `conditions` with AND, skipping falsy ones. With none, the result is always true. */
export function combineConditions(...conditions: (Sql | undefined | false | "")[]): Sql {
  const present = conditions.filter((condition) => condition instanceof Sql);
  return new Sql(present.map(({ text }) => `(${text})`).join(" AND ") || "1", present.flatMap(({ values }) => values));
}

/** Builds the right operand of IN. `values` are bound as one parameter, so all lengths share a prepared statement. */
export function toSqlList(values: readonly (string | number)[]): Sql {
  return sql`(SELECT value FROM json_each(${JSON.stringify(values)}))`;
}

/**
 * Builds a condition that is true if `column` equals `prefixKey` or is a descendant of it. "0" is the character after
 * "/", so SQLite can use an index range scan.
 */
export function buildPrefixCondition(column: Sql, prefixKey: string): Sql {
  if (!prefixKey) return sql`1`;
  return sql`(${column} >= ${prefixKey} AND ${column} < ${`${prefixKey}0`}
    AND (${column} = ${prefixKey} OR ${column} >= ${`${prefixKey}/`}))`;
}

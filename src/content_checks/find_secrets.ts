import { unescape } from "node:querystring";
import { findChangedLines, requireModule } from "../core/mod.ts";

const MIN_PASSWORD_CHARS = 16;
const MIN_RUNS_PER_CHAR = 0.3;

/**
 * Captures the password and the host of a URL. secretlint's URL rules are not used because they also report short
 * passwords, which are often examples.
 */
const URL_PASSWORD = /:\/\/[^\s:/]{0,128}:([\w%.~!*+=-][\w%.~!*+=$&-]{15,255})@(\[::1\]|[\w.-]{1,255}(?::\w)?)/g;

const LOOPBACK_HOST = /^(?:(?:.+\.)?localhost|127\.0\.0\.1|\[::1\])\.?(?::|$)/i;
/** In `docker://python:3.12.1-alpine3.19@sha256:...`, the text in the password position is an image tag. */
const IMAGE_DIGEST = /^sha\d+:/;
const PASSWORD_WORD = /p[a4@][s$5]{2}/i;
const VARIABLE_NAME = /^\W*[A-Z\d]+(?:_[A-Z\d]+)+\W*$/;

/**
 * Whether `encodedPassword` is classified as randomly generated and `host` is not local. A generated password
 * alternates between uppercase letters, lowercase letters and digits more often than one composed of words.
 */
function isGeneratedPassword(encodedPassword: string, host: string): boolean {
  if (LOOPBACK_HOST.test(host) || IMAGE_DIGEST.test(host)) return false;
  const password = unescape(encodedPassword);
  const characterRuns = password.match(/[A-Z]?[a-z]+|[A-Z]+|\d+/g) ?? [];
  return password.length >= MIN_PASSWORD_CHARS && characterRuns.length >= password.length * MIN_RUNS_PER_CHAR &&
    !PASSWORD_WORD.test(password) && ![encodedPassword, password].some((form) => VARIABLE_NAME.test(form));
}

/**
 * For each enabled secretlint rule, a pattern that every credential of that kind matches. Most texts match none, in
 * which case secretlint is not loaded.
 */
export const SECRET_RULE_PREFILTERS: Record<string, RegExp> = {
  "1password": /ops_ey/,
  anthropic: /sk-ant-/,
  aws: /(?:SECRET|[Ss]ecret)_?(?:ACCESS|[Aa]ccess)_?(?:KEY|[Kk]ey)["']?\s*[:=]/,
  cloudflare: /cf(?:k|ut|at)_/,
  databricks: /dapi[\dA-Fa-f]{8}/,
  docker: /dckr_pat_/,
  figma: /figd_/,
  github: /gh[pousr]_\w{20}|ghs_\d|github_pat_/,
  gitlab: /glpat-/,
  grafana: /glc_|glsa_/,
  groq: /gsk_/,
  "hashicorp-vault": /hv[sbr]\./,
  huggingface: /hf_[A-Za-z]{8}/,
  linear: /lin_api_/,
  notion: /ntn_\d/,
  npm: /npm_\w{36}/,
  openai: /T3BlbkFJ/,
  sendgrid: /SG\.\w+\./,
  shopify: /shp(?:pa|ca|at|ss)_/,
  slack: /xox[bpaor]-|xapp-|hooks\.slack\.com/,
  stripe: /[sr]k_live_/,
  tailscale: /tskey-/,
  vercel: /vc[piark]_/,
};

/**
 * Replaces secretlint's rule, which misses elliptic-curve, encrypted, PGP and quoted keys. Allows header lines before
 * the key body.
 */
const PRIVATE_KEY = /PRIVATE KEY(?: BLOCK)?-----(?:(?!-----)[^]){0,200}?([A-Za-z\d+/]{60}[^-]*)/g;

const COMBINED_PREFILTER = new RegExp(
  ["PRIVATE KEY", URL_PASSWORD.source, ...Object.values(SECRET_RULE_PREFILTERS).map(({ source }) => source)].join("|"),
);

interface RuleMatch {
  rule: string;
  offset: number;
  secret: string;
}

/** Returns the matches of all rules in `text`, including example values. URL passwords match only if generated. */
function matchRules(text: string): RuleMatch[] {
  const { rules } = requireModule<typeof import("./secretlint_preset.ts")>(
    new URL("./secretlint_preset.ts", import.meta.url),
  );
  const matches = Array.from(
    text.matchAll(PRIVATE_KEY),
    ({ index, 1: secret }): RuleMatch => ({ rule: "privatekey", offset: index, secret }),
  );
  for (const { meta, create } of rules) {
    const rule = meta.id.replace("@secretlint/secretlint-rule-", "");
    if (!SECRET_RULE_PREFILTERS[rule]?.test(text)) continue;
    // A minimal rule context. secretlint's full engine would allow a comment in the page to disable the rules.
    const context = {
      createTranslator: () => (_id: string, values: Record<string, string> = {}) => Object.values(values),
      report({ message, range }: { message: string[]; range: [number, number] }): void {
        // Some messages omit the secret, and the range of the AWS rule starts at the variable name.
        const matchedText = text.slice(...range);
        matches.push({
          rule,
          offset: range[0],
          secret: message.find((value) => value.length === matchedText.length) ?? matchedText,
        });
      },
    };
    // Each rule in `SECRET_RULE_PREFILTERS` reports synchronously.
    create(context as never, {}).file?.({ content: text } as never);
  }
  // A token used as a URL password is reported only under the token's rule.
  const tokens = new Set(matches.map(({ secret }) => secret));
  for (const { index, 1: secret, 2: host } of text.matchAll(URL_PASSWORD)) {
    if (tokens.has(secret) || !isGeneratedPassword(secret, host)) continue;
    matches.push({ rule: "url-password", offset: index, secret });
  }
  return matches;
}

export interface SecretFinding {
  /** The kind of credential, such as `github` or `privatekey`. */
  rule: string;
  line: number;
}

/** A new credential overlaps the changed lines, so it is within this distance of them. A PGP key is the longest kind. */
const MAX_SECRET_CHARS = 50_000;
const MIN_TOKEN_CHARS = 24;
const EXAMPLE_WORDS =
  /example|placeholder|redacted|changeme|xxxxxxx|1234567|abcdefg|[-_/](?:your|fake|dummy|test)[-_]/i;

/**
 * Finds the credentials that are in `text` but not in `previousText`, in text order. Example values are skipped, and
 * the findings do not contain the secret values.
 */
export function findSecrets(text: string, previousText = ""): SecretFinding[] {
  const { start, end } = findChangedLines(previousText, text);
  if (!COMBINED_PREFILTER.test(text.slice(Math.max(0, start - MAX_SECRET_CHARS), end + MAX_SECRET_CHARS))) return [];
  const matches = matchRules(text).filter((match) => !isExample(match));
  if (matches.length === 0) return [];
  const previousSecrets = new Set(matchRules(previousText).map(getSecretKey));

  let line = 1, lineEnd = text.indexOf("\n");
  return matches.filter((match) => !previousSecrets.has(getSecretKey(match))).sort((a, b) => a.offset - b.offset).map(
    (match) => {
      for (; lineEnd >= 0 && lineEnd < match.offset; line++) lineEnd = text.indexOf("\n", lineEnd + 1);
      return { rule: match.rule, line };
    },
  );
}

/**
 * Further patterns for `redactSecrets`, each of which matches only the credential. They have too many false positives
 * to reject a write, but a needless redaction costs little.
 */
const PROBABLE_SECRETS = [
  /\b(?:A[KS]IA[A-Z\d]{16}|AIza[\w-]{35}|(?:sk|[sr]k_test|whsec)[-_](?=[\w-]{0,200}\d)[\w-]{20,})/g,
  /\beyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*/g,
  /(?<=:\/\/[^\s:/]{0,128}:)[^\s/]{1,256}(?=@)/g,
  /(?<=\bAuthorization["']?\s{0,3}[:=]\s{0,3}["']?\w{1,12} )[\w.~+/=-]{8,}|(?<=\bBearer )[\w.~+/=-]{20,}/gi,
  // The value of an assignment. Without quotes it needs a digit or a symbol, which excludes prose and most variables.
  ...[
    String.raw`["'\x60])[^\s"'\x60]{6,}(?=["'\x60])`,
    String.raw`)(?=[^\s"'\x60]{0,200}?[\d!@#%^&+/])[^\s"'\x60,;()<>$]{6,}(?![^\s"'\x60,;)])`,
  ].map((value) =>
    new RegExp(
      String.raw`(?<=(?:pass(?:word|wd|phrase)|secret|token|(?:api|access|private|secret|account)[ _-]?key)["']?` +
        String.raw`(?:[ \t]{0,3}[:=][ \t]{0,3}| is )${value}`,
      "gi",
    )
  ),
];
/** Also matches a key whose END line is missing. */
const PRIVATE_KEY_BLOCK =
  /-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:[^]{0,16000}?-----END [A-Z\d ]{0,50}-----|[\s\w+/=\\]{40,})/g;
const REDACTION_MARKER = "[redacted]";

/** Replaces each credential in `text`, and whatever is likely to be one, with a marker. Example values are included. */
export function redactSecrets(text: string): string {
  let redacted = text.replace(PRIVATE_KEY_BLOCK, REDACTION_MARKER);
  const secrets = new Set(COMBINED_PREFILTER.test(redacted) ? matchRules(redacted).map(({ secret }) => secret) : []);
  for (const secret of [...secrets].sort((a, b) => b.length - a.length)) {
    redacted = redacted.replaceAll(secret, REDACTION_MARKER);
  }
  return PROBABLE_SECRETS.reduce((result, pattern) => result.replace(pattern, REDACTION_MARKER), redacted);
}

/** Returns a comparison key for `secret` that ignores indentation, block quote markers and line endings. */
function getSecretKey({ secret }: RuleMatch): string {
  return secret.replace(/[\s>]/g, "");
}

function isExample({ rule, secret }: RuleMatch): boolean {
  // Real private keys contain runs of one letter, so only explicit example markers exclude a key.
  if (rule === "privatekey") return /EXAMPLE|[Xx]{16}|\.\.\.|…/.test(secret);
  const appearsRandom = rule === "url-password" || secret.length >= MIN_TOKEN_CHARS && /\d|[a-z][A-Z]/.test(secret);
  return !appearsRandom || /(.)\1{7}/.test(secret) || EXAMPLE_WORDS.test(secret);
}

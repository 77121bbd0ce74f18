import assert from "node:assert/strict";
import { createHash, generateKeyPairSync } from "node:crypto";
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import { findSecrets } from "../../src/content_checks/mod.ts";
import { SECRET_RULE_PREFILTERS } from "../../src/content_checks/find_secrets.ts";

// The credentials are generated at run time, so that secret scanners find none in the repository.
const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", DIGITS = "0123456789", HEX = `${DIGITS}abcdef`;
function generateString(length, alphabet = LETTERS + DIGITS) {
  const bytes = createHash("shake256", { outputLength: length }).update(`${length}`).digest();
  return [...bytes].map((byte) => alphabet[byte % alphabet.length]).join("");
}
const addPrefixes = (prefixes, suffix) => prefixes.split(" ").map((prefix) => prefix + suffix);
const generateRsaKeyPem = (type, options) =>
  generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey.export({ type, format: "pem", ...options }).toString();
const PRIVATE_KEY = generateRsaKeyPem("pkcs8");
const GITHUB_TOKEN = `ghp_${generateString(36)}`;

const SAMPLES = {
  "1password": [`ops_${btoa(JSON.stringify({ secretKey: generateString(90) }))}`],
  anthropic: [`sk-ant-api03-${generateString(93)}AA`],
  aws: addPrefixes(
    'AWS_SECRET_ACCESS_KEY= aws_secret_access_key\t=\t SecretAccessKey":" secretAccessKey:\'',
    generateString(40),
  ),
  cloudflare: addPrefixes("cfk_ cfut_ cfat_", generateString(40) + generateString(8, HEX)),
  databricks: [`dapi${generateString(32, HEX)}`],
  docker: [`dckr_pat_${generateString(27)}`],
  figma: [`figd_${generateString(40)}`],
  github: [
    ...addPrefixes("ghp_ gho_ ghu_ ghs_ ghr_", generateString(36)),
    `github_pat_${generateString(82)}`,
    `ghs_41_${generateString(9)}.${generateString(60)}.${generateString(40)}`,
  ],
  gitlab: [`glpat-${generateString(20)}`],
  grafana: [`glc_${generateString(60)}`, `glsa_${generateString(32)}_${generateString(8, HEX)}`],
  groq: [`gsk_${generateString(52)}`],
  "hashicorp-vault": [...addPrefixes("hvs. hvr.", generateString(95)), `hvb.${generateString(140)}`],
  huggingface: [`hf_${generateString(34, LETTERS)}`],
  linear: [`lin_api_${generateString(40)}`],
  notion: [`ntn_${generateString(11, DIGITS)}${generateString(35)}`],
  npm: [`npm_${generateString(36)}`],
  openai: [
    `sk-${generateString(20)}T3BlbkFJ${generateString(20)}`,
    `sk-proj-${generateString(74)}T3BlbkFJ${generateString(74)}`,
  ],
  sendgrid: [`SG.${generateString(22)}.${generateString(43)}`],
  shopify: addPrefixes("shppa_ shpca_ shpat_ shpss_", generateString(32, HEX)),
  slack: [
    ...addPrefixes("xoxb- xoxp- xoxa- xoxo- xoxr- xapp-", `${generateString(12, DIGITS)}-${generateString(24)}`),
    `https://hooks.slack.com/services/T${generateString(8)}/B${generateString(9)}/${generateString(24)}`,
  ],
  stripe: addPrefixes("sk_live_ rk_live_", generateString(24)),
  tailscale: [`tskey-auth-${generateString(12)}-${generateString(32)}`],
  vercel: addPrefixes("vcp_ vci_ vca_ vcr_ vck_", generateString(24)),
};

Deno.test("every secretlint rule is enabled or explicitly excluded", () => {
  // The gcp rule reads only key files. The `privatekey` rule of find_secrets.ts detects a key pasted from one.
  const excludedRules = ["basicauth", "database-connection-string", "filter-comments", "gcp", "privatekey"];
  const allRules = rules.map((rule) => rule.meta.id.replace("@secretlint/secretlint-rule-", ""));
  assert.deepEqual([...Object.keys(SECRET_RULE_PREFILTERS), ...excludedRules].sort(), allRules.sort());
});

Deno.test("every enabled rule has samples", () => {
  assert.deepEqual(Object.keys(SAMPLES), Object.keys(SECRET_RULE_PREFILTERS));
});

const PRIVATE_KEYS = [
  PRIVATE_KEY,
  generateRsaKeyPem("pkcs1"),
  generateRsaKeyPem("pkcs1", { cipher: "aes-128-cbc", passphrase: "test" }),
  generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }),
  generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "sec1", format: "pem" }),
  PRIVATE_KEY.replaceAll("PRIVATE KEY", "PGP PRIVATE KEY BLOCK").replace("\n", "\nComment: work\n\n"),
  JSON.stringify({ private_key: PRIVATE_KEY }),
  PRIVATE_KEY.replaceAll("\n", "\r\n    "),
  PRIVATE_KEY.replaceAll("\n", "\n> "),
];

const URLS_WITH_PASSWORDS = [
  `postgres://app:${generateString(16)}@db.internal:5432/app`,
  `redis://:${generateString(32, HEX)}@cache`,
  `mongodb+srv://app:${generateString(10)}%2F${generateString(9)}@localhost.corp.internal/app`,
  `postgres://app@server:${generateString(12)}$&${generateString(6)}@db.internal/app`,
  `https://deploy:${generateString(24)}@git.internal/a.git`,
];

for (
  const [rule, samples] of Object.entries({ ...SAMPLES, privatekey: PRIVATE_KEYS, "url-password": URLS_WITH_PASSWORDS })
) {
  Deno.test(`each form of a ${rule} credential is reported as its rule and line`, () => {
    for (const sample of samples) {
      assert.deepEqual(findSecrets(`# Deploy\r\n\r\nUse ${sample} here.`), [{ rule, line: 3 }], sample);
    }
  });
}

const CREDENTIALS_PAGE = `${SAMPLES.npm[0]}\n${PRIVATE_KEY.replaceAll("\n", "\r\n")}${GITHUB_TOKEN}`;

Deno.test("new credentials are reported in text order", () => {
  const lastLine = CREDENTIALS_PAGE.split("\n").length;
  assert.deepEqual(findSecrets(CREDENTIALS_PAGE, PRIVATE_KEY), [
    { rule: "npm", line: 1 },
    { rule: "github", line: lastLine },
  ]);
});

Deno.test("a credential that only moved is not reported", () => {
  assert.deepEqual(findSecrets(`moved\n${CREDENTIALS_PAGE}`, CREDENTIALS_PAGE), []);
});

Deno.test("an AWS key that differs only in its last characters is a new credential", () => {
  const createAwsKey = (suffix) => `AWS_SECRET_ACCESS_KEY=${generateString(38)}${suffix}`;
  assert.equal((findSecrets(createAwsKey("Aa"), createAwsKey("Bb"))).length, 1);
});

Deno.test("a token used as a URL password is reported once", () => {
  assert.deepEqual(findSecrets(`https://ci:${GITHUB_TOKEN}@git.internal/a.git`), [{ rule: "github", line: 1 }]);
});

Deno.test("a secretlint comment in the page does not disable the check", () => {
  assert.equal((findSecrets(`<!-- secretlint-disable -->\n${GITHUB_TOKEN}`)).length, 1);
});

Deno.test("example values and placeholders are not reported", () => {
  for (
    const text of [
      `ghp_${"x".repeat(36)}`,
      `ghp_${"0".repeat(36)}`,
      `glpat-${"YOUR_TOKEN_GOES_HERE_1"}`,
      `xoxb-${"the-bot-token-from-the-app-page"}`,
      `xoxb-${"1234567890-abcdefghijklmnop"}`,
      `https://hooks.slack.com/services/T${"0".repeat(8)}/B${"0".repeat(8)}/${"X".repeat(24)}`,
      `aws_secret_access_key = ${generateString(30)}EXAMPLEKEY`,
      `sk_test_${generateString(24)}`,
      PRIVATE_KEY.replace(/\n[^-]+/, "\nMIIE...\n"),
      PRIVATE_KEY.replace(/(\n.+\n)[^-]+/, "$1...\n"),
      "postgres://app:s3cr3tPw@localhost/app",
      ...addPrefixes("postgres://app:s3cr3tPw postgres://app:${DATABASE_PASSWORD_1}", "@db.internal/app"),
      ...addPrefixes("amqp://app:MySuperSecretValue2024 amqp://app:correct-horse-battery-1", "@db.internal/app"),
      ...addPrefixes("mysql://app:Y0urStr0ngP4ssw0rd mysql://app:DB_SECRET_GOES_HERE", "@db.internal/app"),
      ...["localhost:5432/app", "localhost.", "LOCALHOST/app", "[::1]:5432", "app.localhost", "127.0.0.1/app"]
        .map((host) => `postgres://app:${generateString(24)}@${host}`),
      ...[
        "D1fficultP%40ssw0rd",
        "p%40w0rd%21%23%24",
        "%7B%7BDB_SECRET_V2%7D%7D",
        "%DB_PWD_PROD_V2%",
        "CI_JOB_TOKEN_V2_RO",
      ]
        .map((password) => `mongodb://app:${password}@db.internal/app`),
      `uses: docker://python:3.12.1-alpine3.19@sha256:${generateString(64, HEX)}`,
      `https://registry.internal:8443/${generateString(24)}@2`,
    ]
  ) assert.deepEqual(findSecrets(text), [], text);
});

import assert from "node:assert/strict";
import { join } from "node:path";
import {
  findRepositoryDirectory,
  isSameRepository,
  normalizeRepositoryUrl,
  readRemoteNames,
} from "../../src/git/mod.ts";
import { createCodeRepository } from "../citations/repository.ts";

Deno.test("every URL form of a repository has one name, without credentials", () => {
  const urlsByName = {
    "github.com/acme/shop": [
      "github.com/acme/shop",
      "https://github.com/Acme/Shop.git",
      "https://user:p@ss@github.com:443/acme/shop/",
      "git@github.com:acme/shop.git",
      "ssh://git@ssh.github.com:443/acme/shop.git",
      "git://github.com/acme/shop",
    ],
    "dev.azure.com/acme/web/shop": [
      "https://acme@dev.azure.com/acme/web/_git/shop",
      "git@ssh.dev.azure.com:v3/acme/web/shop",
    ],
    "git.example.com/web/shop": [
      "https://git.example.com/scm/web/shop.git",
      "ssh://git@git.example.com:7999/web/shop.git",
    ],
  };
  for (const [name, urls] of Object.entries(urlsByName)) {
    for (const url of urls) assert.equal(normalizeRepositoryUrl(url), name, url);
  }
});

Deno.test("a host alias matches any host, and another host or path does not", () => {
  const isShop = (url) => isSameRepository(normalizeRepositoryUrl(url), "github.com/acme/shop");
  assert.deepEqual(["git@work:acme/shop", "git@github.com-work:acme/shop", "gh:acme/shop"].map(isShop), [
    true,
    true,
    true,
  ]);
  assert.deepEqual(["git@gitlab.com:acme/shop", "gh:acme/blog", "/acme/shop"].map(isShop), [false, false, false]);
});

Deno.test("origin is listed first, also for a worktree and a local clone", () => {
  using repo = createCodeRepository({ "a.txt": "a" });
  repo.git("remote", "add", "upstream", "https://example.com/acme/shop.git");
  repo.git("remote", "add", "origin", "git@example.com:fork/shop#1.git");
  repo.git("worktree", "add", "../worktree");
  repo.git("clone", `file://${repo.root}`, "../clone");
  for (const name of ["repo", "worktree", "clone"]) {
    assert.deepEqual(readRemoteNames(join(repo.outside, name)), ["example.com/fork/shop#1", "example.com/acme/shop"]);
  }
});

Deno.test("a repository without remotes shares its directory with its clones and keeps it after a remote is added", () => {
  using repo = createCodeRepository({ "a.txt": "a" });
  repo.git("clone", ".", "../clone");
  const directory = findRepositoryDirectory(repo.outside, repo.root);
  assert.equal(findRepositoryDirectory(repo.outside, join(repo.outside, "clone")), directory);
  Deno.mkdirSync(directory, { recursive: true });
  repo.git("remote", "add", "origin", "https://example.com/acme/shop.git");
  assert.equal(findRepositoryDirectory(repo.outside, repo.root), directory);
});

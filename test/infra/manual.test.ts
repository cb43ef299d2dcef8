import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { API } from "../../shared/protocol/api.ts";

const read = (path) => readFileSync(path, "utf8");
const filesIn = (folder, ending) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(ending))
    .map((name) => join(folder, name));

const DOCS = filesIn("docs", ".md");
const withoutBlocks = (page) => read(page).replace(/^ *```[\s\S]*?^ *```/gm, "");

function relativeLinksOf(page) {
  const targets =
    withoutBlocks(page)
      .replace(/`[^`\n]*`/g, "")
      .match(/(?<=\]\()[^)]+/g) ?? [];
  return targets.filter((target) => !URL.canParse(target));
}

test("the README leads to every page", () => {
  expect(relativeLinksOf("README.md")).toEqual(expect.arrayContaining(DOCS));
});

test("every command is shown", () => {
  const manual = DOCS.map(read).join("\n");
  const commands = filesIn("functions/cli/commands", ".ts").map((file) => basename(file, ".ts"));
  expect(manual.match(/(?<=fencepost )[a-z]+/g)).toEqual(expect.arrayContaining(commands));
});

test("docs/api.md has a row for each route, and for no other", () => {
  const rows = read("docs/api.md").match(/(?<=^\| `)[A-Z]+ \/[^`]+/gm);
  expect(rows.sort()).toEqual(Object.keys(API).sort());
});

test("docs/configuration.md has every variable that the service reads", () => {
  const variablesIn = (file) => read(file).match(/\b(FENCEPOST|AWS)_[A-Z_]+/g) ?? [];
  const used = filesIn("functions/edge", ".ts").flatMap(variablesIn);
  expect(variablesIn("docs/configuration.md")).toEqual(expect.arrayContaining(used));
});

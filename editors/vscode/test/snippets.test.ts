import assert from "node:assert/strict";
import { test } from "node:test";

import snippets from "../language/snippets.json" with { type: "json" };
import { warpsight } from "./support/kernels.ts";

interface Report {
  files: { diagnostics: { severity: string }[]; kernels: unknown[] }[];
}

/** Accepts every placeholder's default. */
function expand(body: string): string {
  const defaults = new Map<string, string>();
  return body.replace(/\$\{(\d+):([^}]*)\}|\$(\d+)/g, (_, stop?: string, text = "", copy = "") => {
    if (stop) defaults.set(stop, String(text));
    return defaults.get(stop ?? String(copy)) ?? assert.fail(`$${String(copy)} has no default`);
  });
}

for (const [name, { body }] of Object.entries(snippets)) {
  test(`the snippet "${name}" expands to a kernel with nothing worse than a hint`, () => {
    const report = warpsight("check", expand(body.join("\n")), "--format=json");
    const [file] = (JSON.parse(report) as Report).files;
    assert.equal(file?.kernels.length, 1);
    const findings = file.diagnostics.filter(({ severity }) => severity !== "hint");
    assert.deepEqual(findings, []);
  });
}

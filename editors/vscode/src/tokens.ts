// A semantic token hides the grammar's colour. The grammar tells more kinds of keyword apart, and
// colours inside comments and strings, so only the tokens that say what a name means are kept.

import * as vscode from "vscode";

const NAMES = ["variable", "parameter", "property", "enumMember"];

/** A token is its line and start, both relative to the token before; its length, type and flags. */
const FIELDS = 5;

export function onlyNames(
  tokens: vscode.SemanticTokens | null | undefined,
  types: readonly string[],
): vscode.SemanticTokens | undefined {
  if (!tokens) return undefined;
  const kept = new vscode.SemanticTokensBuilder();
  let [line, start] = [0, 0];
  for (let index = 0; index < tokens.data.length; index += FIELDS) {
    const fields = tokens.data.subarray(index, index + FIELDS);
    const [lines = 0, characters = 0, length = 0, type = 0, modifiers = 0] = fields;
    line += lines;
    start = (lines === 0 ? start : 0) + characters;
    if (NAMES.includes(types[type] ?? "")) kept.push(line, start, length, type, modifiers);
  }
  return kept.build();
}

// The server's additions to LSP.

import {
  type Location,
  RequestType,
  type TextDocumentIdentifier,
} from "vscode-languageclient/node";

/** What chose a document's target, from the highest precedence to the lowest. */
export type Origin = "file" | "configuration" | "editor" | "default";

export interface Target {
  name: string;
  origin: Origin;
  /** The name in the `.kir` file or in `warpsight.toml` as it is on disk, if one of them chose. */
  location: Location | null;
  choices: { name: string; description: string }[];
}

/** Gives `null` for a document that the server does not audit. */
export const targetRequest = new RequestType<
  { textDocument: TextDocumentIdentifier },
  Target | null,
  void
>("warpsight/target");

/** Converts a vyre descriptor to `.kir`. */
export const toKirRequest = new RequestType<{ text: string }, { text: string }, void>(
  "warpsight/toKir",
);

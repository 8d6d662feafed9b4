// VS Code puts a diagnostic above the hover, in the same small box. Said twice, the details would
// push the picture out of sight.

import * as vscode from "vscode";

import { KERNEL_LANGUAGES } from "./languages.ts";

/** The findings that the hover on their access explains in full. */
const EXPLAINED = ["bank-conflict", "uncoalesced", "misaligned-access"];

/** Edits them in place, since the client hides the server's data in them for code actions. */
export function dropWhatTheHoverRepeats(uri: vscode.Uri, diagnostics: vscode.Diagnostic[]): void {
  const isHere = (other: vscode.Uri) => other.toString() === uri.toString();
  const document = vscode.workspace.textDocuments.find((document) => isHere(document.uri));
  if (!document || !KERNEL_LANGUAGES.includes(document.languageId)) return;

  for (const diagnostic of diagnostics) {
    const { code, message, relatedInformation } = diagnostic;
    if (!EXPLAINED.includes(String(typeof code === "object" ? code.value : code))) continue;
    diagnostic.message = message.replace(/\n.*/s, "");
    diagnostic.relatedInformation = relatedInformation?.filter((it) => !isHere(it.location.uri));
  }
}

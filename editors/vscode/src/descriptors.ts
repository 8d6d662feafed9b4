// vyre's JSON descriptors: telling them from other JSON, and opening them as `.kir`.

import * as vscode from "vscode";

import { reasonOf } from "./messages.ts";
import { toKirRequest } from "./protocol.ts";
import type { Server } from "./server.ts";

export function looksLikeKernel(document: vscode.TextDocument): boolean {
  return ["kir", "ptx"].includes(document.languageId) || looksLikeDescriptor(document);
}

/** A guess that needs no server and no parse. The server makes the real decision. */
function looksLikeDescriptor(document: vscode.TextDocument): boolean {
  if (document.languageId !== "json") return false;
  const text = document.getText();
  const has = (key: string) => text.includes(`"${key}"`);
  return (has("bindings") && has("slots")) || (has("dispatch") && has("workgroup_size"));
}

/** Keeps up the context key that shows the descriptor's commands in menus. */
export function trackActiveDescriptor(): vscode.Disposable {
  const update = () => {
    const document = vscode.window.activeTextEditor?.document;
    const isActive = document !== undefined && looksLikeDescriptor(document);
    void vscode.commands.executeCommand("setContext", "warpsight.descriptorIsActive", isActive);
  };
  update();
  return vscode.Disposable.from(
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.workspace.onDidOpenTextDocument(update),
    vscode.workspace.onDidSaveTextDocument(update),
  );
}

/** Opens the descriptor at `uri`, or else the active one, as an untitled `.kir` document. */
export async function openAsKir(server: Server, uri?: vscode.Uri): Promise<void> {
  const descriptor = uri
    ? await vscode.workspace.openTextDocument(uri)
    : vscode.window.activeTextEditor?.document;
  if (!descriptor) throw new Error("Open a vyre JSON descriptor first.");

  const client = await server.start();
  if (!client) return;
  const { text } = await client
    .sendRequest(toKirRequest, { text: descriptor.getText() })
    .catch((error: unknown) => {
      const name = vscode.workspace.asRelativePath(descriptor.uri);
      throw new Error(`Cannot open ${name} as .kir: ${reasonOf(error)}`);
    });
  const kernel = await vscode.workspace.openTextDocument({ language: "kir", content: text });
  await vscode.window.showTextDocument(kernel, vscode.ViewColumn.Beside);
}

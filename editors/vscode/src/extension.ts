import * as vscode from "vscode";

import { looksLikeDescriptor, openAsKir, trackActiveDescriptor } from "./descriptors.ts";
import { reasonOf, showError } from "./messages.ts";
import { Server } from "./server.ts";
import { selectTarget } from "./target-picker.ts";
import { TargetStatus } from "./target-status.ts";

let activeServer: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Warpsight");
  const server = new Server(context.extensionPath, log);
  activeServer = server;

  // Any JSON file activates the extension, but only a kernel is worth a process.
  const startFor = (document: vscode.TextDocument) => {
    if (server.state !== "idle") return;
    if (document.languageId === "kir" || looksLikeDescriptor(document)) void server.start();
  };

  context.subscriptions.push(
    log,
    server,
    new TargetStatus(server),
    trackActiveDescriptor(),
    vscode.workspace.onDidOpenTextDocument(startFor),
    vscode.workspace.onDidSaveTextDocument(startFor),
    command("warpsight.selectTarget", () => selectTarget(server)),
    command("warpsight.openAsKir", (uri) => openAsKir(server, uri)),
    command("warpsight.restartServer", () => server.restart()),
    vscode.commands.registerCommand("warpsight.showLog", () => {
      log.show(true);
    }),
  );
  vscode.workspace.textDocuments.forEach(startFor);
}

export async function deactivate(): Promise<void> {
  await activeServer?.stop();
}

/** Registers a command whose failure is shown as plain text. Menus pass it their file. */
function command(name: string, run: (uri?: vscode.Uri) => Promise<void>): vscode.Disposable {
  return vscode.commands.registerCommand(name, (argument: unknown) =>
    run(argument instanceof vscode.Uri ? argument : undefined).catch((error: unknown) => {
      void showError(reasonOf(error));
    }),
  );
}

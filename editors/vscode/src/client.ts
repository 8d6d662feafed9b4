// How the language client is set up: which documents and features it serves, and with what settings.

import type * as vscode from "vscode";
import {
  CodeLensRequest,
  DidChangeTextDocumentNotification,
  DidCloseTextDocumentNotification,
  DidOpenTextDocumentNotification,
  HoverRequest,
  InlayHintRequest,
  LanguageClient,
  RevealOutputChannelOn,
  ShowMessageNotification,
  type StaticFeature,
  TextDocumentSyncKind,
} from "vscode-languageclient/node";

import type { Executable } from "./executable.ts";
import { showServerMessage } from "./messages.ts";
import { SECTION, serverSettings } from "./settings.ts";

export function createClient(
  executable: Executable,
  log: vscode.OutputChannel,
  onDiagnostics: (uri: vscode.Uri) => void,
): LanguageClient {
  const client = new LanguageClient(
    SECTION,
    "Warpsight",
    { command: executable.command, args: ["lsp"], options: { cwd: executable.workingDirectory } },
    {
      documentSelector: documentsOf("kir"),
      diagnosticCollectionName: "warpsight",
      outputChannel: log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      markdown: { isTrusted: false, supportHtml: false },
      initializationOptions: serverSettings,
      middleware: {
        workspace: {
          configuration: ({ items }) =>
            items.map(({ section }) => (section === SECTION ? serverSettings() : null)),
        },
        handleDiagnostics(uri, diagnostics, next) {
          next(uri, diagnostics);
          onDiagnostics(uri);
        },
      },
    },
  );
  client.registerFeature(descriptorFeature(client));
  client.onNotification(ShowMessageNotification.type, showServerMessage);
  return client;
}

/** Leaves out other schemes, such as the old side of a diff, whose findings would be duplicates. */
function documentsOf(language: string) {
  return ["file", "untitled"].map((scheme) => ({ language, scheme }));
}

/**
 * Audits JSON, and leaves editing it to the JSON extension. In the client's own selector, JSON
 * would get every feature, and users would be asked to choose between two formatters.
 */
function descriptorFeature(client: LanguageClient): StaticFeature {
  const registration = <Options>(options?: Options) => ({
    id: "warpsight.descriptors",
    registerOptions: { documentSelector: documentsOf("json"), ...(options as Options) },
  });
  return {
    initialize() {
      client.getFeature(DidOpenTextDocumentNotification.method).register(registration());
      client
        .getFeature(DidChangeTextDocumentNotification.method)
        .register(registration({ syncKind: TextDocumentSyncKind.Incremental }));
      client.getFeature(DidCloseTextDocumentNotification.method).register(registration());
      client.getFeature(HoverRequest.method).register(registration());
      client.getFeature(InlayHintRequest.method).register(registration());
      client.getFeature(CodeLensRequest.method).register(registration());
    },
    // The features that it registers with announce themselves, and clear their registrations.
    fillClientCapabilities: () => undefined,
    clear: () => undefined,
    getState: () => ({ kind: "static" }),
  };
}

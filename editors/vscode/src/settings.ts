// The editor's settings, as the server wants them.

import * as vscode from "vscode";

export const SECTION = "warpsight";

export function serverSettings(): object {
  const settings = vscode.workspace.getConfiguration(SECTION);
  // An image in a hover cannot see the theme, so the server is told which to draw for.
  const hover = { ...settings.get<object>("hover"), theme: themeIsLight() ? "light" : "dark" };
  return { ...vscode.workspace.getConfiguration().get<object>(SECTION), hover };
}

export function onDidChangeServerSettings(listener: () => void): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.window.onDidChangeActiveColorTheme(listener),
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration(SECTION)) listener();
    }),
  );
}

function themeIsLight(): boolean {
  const { Light, HighContrastLight } = vscode.ColorThemeKind;
  return [Light, HighContrastLight].includes(vscode.window.activeColorTheme.kind);
}

// Importing this starts a VS Code for the test file's scenarios.

import { after, test } from "node:test";

import { Desk, type Scene } from "./desk.ts";
import type { Workbench } from "./workbench.ts";

const desk = await Desk.start();
after(() => desk.stop());

export function scenario(
  name: string,
  scene: Scene,
  steps: (code: Workbench) => Promise<void>,
): void {
  test(name, () => desk.open(scene, steps));
}

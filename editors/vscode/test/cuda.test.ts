// CUDA in real VS Code, compiled by the real nvcc, and what the status says when it is not.

import assert from "node:assert/strict";

import { eventually } from "./support/eventually.ts";
import { fromRepository } from "./support/kernels.ts";
import { nvcc, programOnPath } from "./support/paths.ts";
import { scenario } from "./support/scenario.ts";
import { sees, seesNo } from "./support/workbench.ts";
import { Wrapped } from "./support/wrapped.ts";

const TILE = fromRepository("editors/fixtures/tile.cu");
const ROWS = "tile[32][32";
const INSTALL = "pip install nvidia-cuda-nvcc nvidia-cuda-runtime nvidia-cuda-cccl";
const files = { "tile.cu": TILE };

scenario(
  "a .cu alone in a folder has its conflict, which an unsaved pad clears",
  { files, hasToolkit: true },
  async (code) => {
    await sees(code.squiggles("warning"));
    await sees(code.inlayHints, /32-way/);
    await sees(code.codeLenses, /1\sbank\sconflict/);
    await sees(code.status, /Warpsight: 1 warning$/);
    await code.goTo("tile.cu", "tile[threadIdx.x]");
    const hover = await (await code.hover("img")).innerText();
    assert.doesNotMatch(hover, /assumes a block/);
    await code.page.keyboard.press("Escape");

    await code.typeAfter("tile.cu", ROWS, " + 1");
    await sees(code.status, "Warpsight: clean");
    await seesNo(code.squiggles("warning"));
    await seesNo(code.inlayHints.filter({ hasText: /32-way/ }));
    await code.status.click();
    await sees(code.view("report.txt"), /transpose:\sclean/);

    assert.equal(code.onDisk("tile.cu"), TILE);
    assert.deepEqual(code.filesOnDisk(), ["tile.cu"]);
    assert.deepEqual(await code.notifications.allInnerTexts(), []);
  },
);

scenario(
  "the light bulb pads a tile in a .cu, and undo brings its conflict back",
  { files, hasToolkit: true },
  async (code) => {
    await sees(code.squiggles("warning"));
    await code.goTo("tile.cu", "tile[threadIdx.x]");
    await eventually(async () => {
      await code.page.keyboard.press("Escape");
      assert.match(await (await code.hover("img")).innerText(), /quick fix: Pad rows of/);
    });
    await code.page.keyboard.press("Escape");
    // VS Code asks for the actions again only when the cursor moves.
    await code.goTo("tile.cu", ROWS);
    await code.goTo("tile.cu", "tile[threadIdx.x]");
    await code.applyFix(/Pad rows of/);
    await sees(code.line(/tile\[32\]\[33\]/));
    await sees(code.status, "Warpsight: clean");

    await code.page.keyboard.press("Control+z");
    await sees(code.line(/tile\[32\]\[32\]/));
    await sees(code.status, "Warpsight: 1 warning");
    assert.equal(code.onDisk("tile.cu"), TILE);
  },
);

scenario(
  "a header is checked through the file that includes it, for the target that is picked",
  {
    files: {
      "tile.h": TILE.replace(/void launch.*/s, ""),
      "main.cu": TILE.replace(/.*(?=void launch)/s, '#include "tile.h"\n'),
    },
    hasToolkit: true,
  },
  async (code) => {
    await sees(code.status, "Warpsight: 1 warning");
    await sees(code.inlayHints, /32-way/);
    await code.target.filter({ hasText: "sm_80" }).click();
    await code.choose("sm_90");
    await sees(code.codeLenses, /sm_90/);
  },
);

const chosenByUser = new Wrapped(nvcc());
scenario(
  "findings stay while the user's compiler runs, and are out of date when it fails",
  {
    files: { "tile.cu": TILE.replace("block(32, 32)", "block(SIDE, SIDE)") },
    machineSettings: {
      "warpsight.compile.nvcc": chosenByUser.path,
      "warpsight.compile.flags": ["-DSIDE=32"],
    },
  },
  async (code) => {
    await sees(code.status, "Warpsight: 1 warning");
    chosenByUser.hold();
    await code.typeAfter("tile.cu", ROWS, " + missing");
    await sees(code.status, "Warpsight: compiling");
    await sees(code.codeLenses, /compiling/);
    await sees(code.squiggles("warning"));

    chosenByUser.release();
    await sees(code.status, "Warpsight: out of date");
    await sees(code.codeLenses, /out\sof\sdate/);
    await sees(code.squiggles("error"));
    await code.statusTooltip(/does not compile/);
  },
);

scenario(
  "an error that the status quotes stays text",
  {
    files: { "tile.cu": `#error [a](https:a.invalid) **b** <i>c</i>\n${TILE}` },
    hasToolkit: true,
  },
  async (code) => {
    await sees(code.status, "Warpsight: not checked");
    const tooltip = await code.statusTooltip(/\[a\]\(https:a\.invalid\) \*\*b\*\* <i>c<\/i>/);
    assert.equal(await tooltip.locator("a, strong, i").count(), 0);
  },
);

scenario(
  "with no toolkit, the status offers the command that cures it",
  { files },
  async (code) => {
    await sees(code.status, "Warpsight: not checked");
    await sees(code.codeLenses, /not\schecked/);
    await sees(code.notifications, INSTALL);
    await code.run("Notifications: Clear All Notifications");
    await sees((await code.statusTooltip(/nvcc/)).locator("code"), INSTALL);

    await code.status.click();
    await code.press("Copy Command");
    await eventually(async () => {
      assert.equal(await code.clipboard(), INSTALL);
    });
    code.installToolkit();
    await sees(code.notifications, "Run the copied command");
    await code.press("Check Again");
    await sees(code.status, "Warpsight: 1 warning");
  },
);

scenario(
  "a template that is never instantiated is not called clean",
  {
    files: {
      "tile.cu": TILE.replace("__global__", "template <int N> __global__").replace(
        /void launch.*/s,
        "",
      ),
    },
    hasToolkit: true,
  },
  async (code) => {
    await sees(code.status, "Warpsight: not checked");
    await sees(code.codeLenses, /not\schecked.*instantiated/);
    await code.statusTooltip(/instantiated/);
    await code.status.click();
    await sees(code.notifications, /instantiated/);
  },
);

scenario(
  "a Triton kernel that never ran is not called clean, and other Python has no status",
  {
    files: {
      "kernels.py": fromRepository("tests/ptx/kernels/triton-kernels.py"),
      "plain.py": "def softmax(): pass\n",
    },
  },
  async (code) => {
    await sees(code.status, "Warpsight: not checked");
    await code.statusTooltip(/cache/);
    await code.openFile("plain.py");
    await seesNo(code.status);
  },
);

const trustedCompiler = new Wrapped(nvcc());
const workspacesCompiler = new Wrapped(nvcc());
scenario(
  "Restricted Mode compiles nothing, and a trusted folder still cannot choose the compiler",
  {
    files: {
      ...files,
      ".vscode/settings.json": JSON.stringify({
        "warpsight.compile": { enable: true, nvcc: workspacesCompiler.path, flags: ["-Dtile=1"] },
      }),
    },
    settings: { "security.workspace.trust.enabled": true, "warpsight.compile.enable": true },
    machineSettings: { "warpsight.compile.nvcc": trustedCompiler.path },
  },
  async (code) => {
    await sees(code.status, "Warpsight: Restricted Mode");
    await sees(code.codeLenses, /not\schecked/);
    await code.status.click();
    assert.equal(trustedCompiler.hasRun, false);

    await code.trustFolder();
    await code.openFile("tile.cu");
    await sees(code.status, "Warpsight: 1 warning");
    assert.deepEqual([trustedCompiler.hasRun, workspacesCompiler.hasRun], [true, false]);
  },
);

const crashing = new Wrapped(programOnPath("warpsight"));
scenario(
  "a server that stops is named in the status and on each kernel, until it is started again",
  { files, hasToolkit: true, machineSettings: { "warpsight.server.path": crashing.path } },
  async (code) => {
    await sees(code.status, "Warpsight: 1 warning");
    crashing.crash();
    await sees(code.status, "Warpsight: server stopped");
    await sees(code.codeLenses, /not\schecked:\sWarpsight's\sserver\sstopped/);

    crashing.release();
    await code.status.click();
    await sees(code.status, "Warpsight: 1 warning");
    await seesNo(code.codeLenses.filter({ hasText: /stopped/ }));
  },
);

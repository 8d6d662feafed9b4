// PTX in real VS Code: in its own files, and on the lines of its source.

import assert from "node:assert/strict";

import { eventually } from "./support/eventually.ts";
import { fromRepository } from "./support/kernels.ts";
import { scenario } from "./support/scenario.ts";
import { sees, seesNo } from "./support/workbench.ts";

const SOURCE = fromRepository("editors/fixtures/columns.cu");
const CONFLICTED = fromRepository("editors/fixtures/columns.ptx");
const PADDED = fromRepository("editors/fixtures/padded.ptx");
const BUILT = "build/columns.ptx";

scenario(
  "a finding shows on its source's line, and follows the builds in a hidden folder",
  {
    files: { "columns.cu": SOURCE, [BUILT]: CONFLICTED, ".gitignore": "build\n" },
    settings: { "files.exclude": { build: true } },
  },
  async (code) => {
    await sees(code.squiggles("warning"));
    await code.goTo("columns.cu", "tile[threadIdx.x][0]");
    // No hover of ours follows here, so the message keeps its details.
    await sees(await code.hover(".marker"), /32-way bank conflict.*bank 0/s);

    code.build(BUILT, PADDED);
    await seesNo(code.squiggles("warning"));
    code.build(BUILT, CONFLICTED);
    await sees(code.squiggles("warning"));
    code.build(BUILT, null);
    await seesNo(code.squiggles("warning"));
    assert.deepEqual(await code.notifications.allInnerTexts(), []);
  },
);

scenario(
  "a source starts no server until there is PTX, and then takes its block's shape",
  { files: { "columns.cu": SOURCE.replace(/ \/\/ warpsight:.*/, "") } },
  async (code) => {
    await code.run("Warpsight: Show Log");
    await sees(code.log);
    assert.equal((await code.log.innerText()).trim(), "");

    // VS Code gives no sign of when it has begun to watch.
    await eventually(async () => {
      code.build("columns.ptx", CONFLICTED);
      assert.match(await code.log.innerText(), /Starting\swarpsight/);
    });
    await code.openFile("columns.cu");
    await sees(code.squiggles("info"));
    await code.goTo("columns.cu", "__global__");
    await code.applyFix(/Record the block's shape as 256 in a comment/);
    await sees(code.line(/warpsight:\sblock=256/));

    await code.page.keyboard.press("Control+S");
    await code.goTo("columns.cu", "tile[threadIdx.x][0]");
    await eventually(async () => {
      assert.match(await (await code.hover(".marker")).innerText(), /\(load from `tile`\)/);
    });
  },
);

scenario(
  "PTX is audited, for the target that it was compiled for",
  {
    files: { "columns.ptx": CONFLICTED.replace("sm_80", "sm_86"), "src/columns.cu": SOURCE },
    settings: { "warpsight.target": "sm_90" },
  },
  async (code) => {
    await code.goTo("columns.ptx", "ld.shared");
    await sees(code.squiggles("warning"));
    await sees(code.inlayHints, /32-way/);
    await sees(await code.hover("img"), /32 wavefronts/);
    await code.page.keyboard.press("Escape");

    await code.status.filter({ hasText: "sm_86" }).click();
    await sees(code.notifications, /This PTX's \.target decides: sm_86/);
    assert.equal(code.userSetting("warpsight.target"), "sm_90");

    await code.goTo("columns.ptx", ".entry");
    const report = await code.openReport(/1\sbank\sconflict/);
    await code.followLink(report, /^\//, code.page.getByText("Ln 6, Col 3"));
    await sees(code.line("__syncthreads"));
    await code.followLink(report, "columns.cu:4", code.focusedRow("columns.cu"));
  },
);

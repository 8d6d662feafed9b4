import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";

import { programOnPath, REPOSITORY } from "./paths.ts";

/** Reads a tile by columns, which a pad cures. */
export const TRANSPOSE = `const TILE = 32

kernel transpose workgroup(TILE, TILE) {
  global dst: f32[] write
  shared tile: f32[TILE][TILE]
  store tile[local_id.y][local_id.x], f32(local_id.x)
  barrier
  %v = load tile[local_id.x][local_id.y]
  store dst[local_id.y * TILE + local_id.x], %v
}
`;

/** A stride of 32 words: a conflict on every target, and simple enough for vyre's JSON. */
export const STRIDED = `kernel strided workgroup(32) {
  global dst: f32[] write
  shared tile: f32[1024]
  %v = load tile[local_id.x * 32]
  store dst[global_id.x], %v
}
`;

/** Reads each element three times, which earns an offer of promotion. */
export const BLUR = `kernel blur workgroup(64) {
  global src: f32[] read
  global dst: f32[] write
  %left = load src[global_id.x]
  %centre = load src[global_id.x + 1]
  %right = load src[global_id.x + 2]
  store dst[global_id.x], %left + %centre + %right
}
`;

/** Walks down a column of unknown width, so its finding has a note and an assumption. */
export const COLUMNS = fromRepository("examples/columns.kir");

export function fromRepository(file: string): string {
  return fs.readFileSync(path.join(REPOSITORY, file), "utf8");
}

/** Runs a command of `warpsight` on a file that holds `kernel`, and gives its output. */
export function warpsight(command: string, kernel: string, ...flags: string[]): string {
  const folder = fs.mkdtempSync(path.join(tmpdir(), "warpsight-"));
  try {
    const file = path.join(folder, "kernel.kir");
    fs.writeFileSync(file, kernel);
    return execFileSync(programOnPath("warpsight"), [command, file, ...flags], {
      encoding: "utf8",
    });
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

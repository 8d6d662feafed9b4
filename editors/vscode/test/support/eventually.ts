import { setTimeout } from "node:timers/promises";

/** How long anything may take. It only bounds a failure, so it allows for a very busy machine. */
export const PATIENCE_MILLISECONDS = 90_000;

/** Repeats `attempt` until it stops throwing, and at the deadline throws what it last did. */
export async function eventually<Result>(attempt: () => Result | Promise<Result>): Promise<Result> {
  const deadline = Date.now() + PATIENCE_MILLISECONDS;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await setTimeout(100);
    }
  }
}

import javascript from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

// `editors/test` also applies this to the tree-sitter grammar, from the folder above.
const GRAMMAR = "tree-sitter-kir/grammar.js";

export default defineConfig({ ignores: ["out"] }, javascript.configs.recommended, {
  ignores: [GRAMMAR],
  extends: [typescript.configs.strictTypeChecked, typescript.configs.stylisticTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    // `tsc` checks names, in JavaScript too.
    "no-undef": "off",
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    "@typescript-eslint/no-floating-promises": [
      "error",
      { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: "test" }] },
    ],
  },
});

import js from "@eslint/js";
import globals from "globals";

const writesMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Users' text stays text." }));

export default [
  { ignores: ["gateway/web/throng/wasm_exec.js", "dist"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error", "no-restricted-properties": ["error", ...writesMarkup] },
  },
  { files: ["e2e/**", "gateway/web/build.js"], languageOptions: { globals: globals.node } },
];

import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "web/vendor/", "fuzz/target/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-shadow": "error" } },
  {
    files: ["web/**/*.js"],
    languageOptions: { globals: { ...globals.browser, dagre: "readonly" } },
    rules: {
      // Names, paths and source come from the profiled program, and must never be parsed as markup.
      "no-restricted-properties": [
        "error",
        { property: "innerHTML" },
        { property: "outerHTML" },
        { property: "insertAdjacentHTML" },
      ],
    },
  },
  { files: ["tests/**/*.mjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];

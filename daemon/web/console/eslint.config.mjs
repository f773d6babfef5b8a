import js from "@eslint/js";
import typescript from "typescript-eslint";

export default typescript.config({ ignores: ["src/generated"] }, js.configs.recommended, {
  files: ["src/**/*.{ts,tsx}"],
  extends: typescript.configs.recommendedTypeChecked,
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    "@typescript-eslint/explicit-module-boundary-types": "error",
    "no-restricted-syntax": [
      "error",
      { selector: "[name=/innerHTML|outerHTML|insertAdjacentHTML/i]", message: "Users' text must stay text." },
    ],
  },
});

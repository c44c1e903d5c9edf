import js from '@eslint/js';
import hooks from 'eslint-plugin-react-hooks';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

const markup = '/^(innerHTML|outerHTML|insertAdjacentHTML|dangerouslySetInnerHTML|setHTMLUnsafe|createContextualFragment|srcdoc|DOMParser)$/';

export default defineConfig(
  { ignores: ['dist', 'test-results'] },
  js.configs.recommended,
  {
    files: ['**/*.{ts,tsx}'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { hooks },
    rules: {
      eqeqeq: 'error',
      'no-eval': 'error',
      'no-restricted-syntax': ['error', {
        selector: `:matches(Identifier[name=${markup}], JSXIdentifier[name=${markup}], Literal[value=${markup}])`,
        message: 'Data must stay text: build elements with JSX.',
      }],
    },
  },
  { files: ['src/**'], plugins: { hooks }, rules: { 'hooks/rules-of-hooks': 'error', 'hooks/exhaustive-deps': 'error' } },
);

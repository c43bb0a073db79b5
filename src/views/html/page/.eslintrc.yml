root: true
extends: eslint:recommended
env: {browser: true, es6: true}
parserOptions: {ecmaVersion: 2020}
rules:
  # The files share one scope. tsc sees them together, and finds the names that are undefined.
  no-undef: "off"
  no-unused-vars: [error, {vars: local}]
  eqeqeq: error
  indent: [error, 2]
  max-len: [error, 100]
  no-eval: error
  no-restricted-properties:
    - error
    - {property: innerHTML, message: Names must stay text.}
    - {property: outerHTML, message: Names must stay text.}
    - {property: insertAdjacentHTML, message: Names must stay text.}
  no-var: error
  prefer-const: error
  semi: error

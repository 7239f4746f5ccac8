# The hooks call make, so they use the same tools and versions as CI.
repos:
  - repo: local
    hooks:
      - id: reference
        name: regenerate the reference
        entry: make reference
        language: system
        files: ^(_utils|_modules|_states|docs/generate)/
        pass_filenames: false
      - id: lint
        name: ruff, import-linter and mypy
        entry: make lint
        language: system
        types: [python]
        pass_filenames: false
      - id: docs
        name: the manual's links
        entry: make docs
        language: system
        files: \.md$|^mkdocs\.yml$
        pass_filenames: false

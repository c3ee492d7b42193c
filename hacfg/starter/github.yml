# Fails unless generated/ is current, and posts what the change takes.
name: hacfg
on: pull_request
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: hacfg-${{ github.ref }}
  cancel-in-progress: true
jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the plan needs the base branch
          persist-credentials: false
      - run: pipx install "git+https://git.example.org/hpc/hacfg.git@COMMIT"
      - run: hacfg build site.hac --check --format github
      - name: Plan
        run: |
          hacfg plan site.hac --against "origin/$GITHUB_BASE_REF" --format markdown >"$RUNNER_TEMP/plan.md"
          cat "$RUNNER_TEMP/plan.md" >>"$GITHUB_STEP_SUMMARY"
      - name: Post the plan
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cd "$RUNNER_TEMP"
          { echo '<!-- hacfg plan -->'; cat plan.md; } >comment.md
          mine='.user.login == "github-actions[bot]" and (.body | startswith("<!-- hacfg plan -->"))'
          id=$(gh api --paginate "$ISSUES/$NUMBER/comments" --jq ".[] | select($mine) | .id" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent -X PATCH "$ISSUES/comments/$id" -F body=@comment.md
          else
            gh api --silent "$ISSUES/$NUMBER/comments" -F body=@comment.md
          fi

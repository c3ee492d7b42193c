# Fails unless generated/ is current, and posts what the change takes.
hacfg:
  image: python:3.13
  timeout: 15 minutes
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0" # the plan needs the base commit
  before_script:
    - pip install "git+https://git.example.org/hpc/hacfg.git@COMMIT"
    - apt-get update -qq && apt-get install -qqy jq
  script:
    - hacfg build site.hac --check
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - hacfg plan site.hac --against "$base" --format markdown >plan.md
    - |
      if [ -n "$PLAN_TOKEN" ] && [ "$CI_MERGE_REQUEST_SOURCE_PROJECT_ID" = "$CI_MERGE_REQUEST_PROJECT_ID" ]; then
        api() { path=$1; shift; curl -fsS -H "PRIVATE-TOKEN: $PLAN_TOKEN" "$@" "$CI_API_V4_URL/$path"; }
        notes=projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes
        { echo '<!-- hacfg plan -->'; cat plan.md; } >comment.md
        mine=".author.id == $(api user | jq .id) and (.body | startswith(\"<!-- hacfg plan -->\"))"
        id=$(api "$notes?sort=asc&per_page=100" | jq "first(.[] | select($mine) | .id)")
        if [ -n "$id" ]; then
          api "$notes/$id" -X PUT --data-urlencode body@comment.md -o /dev/null
        else
          api "$notes" --data-urlencode body@comment.md -o /dev/null
        fi
      else
        echo "The plan is only an artifact: this is a fork, or PLAN_TOKEN is missing or protected."
      fi
  artifacts:
    expose_as: hacfg plan
    paths: [plan.md]

name: patchkit
description: Check your patches against a new release, move them to it, or prove them on their pins

inputs:
  command:
    description: gate, verify or upgrade
    default: gate
  target:
    description: The distribution whose patches to check, such as vllm. verify may leave it out.
  to:
    description: A version, latest or a wheel. For gate also a range or a folder, and one a line.
    default: latest
  patches:
    description: One a line, each a folder of patches or the word shipped
  probes:
    description: false reads the code and runs none of it
    default: "true"
  arguments:
    description: More arguments, one a line, such as --jobs=2
  pull-request:
    description: For upgrade, true opens one pull request with the report, a draft if a person is needed
    default: "false"
  token:
    description: What pushes the branch and opens the pull request
    default: ${{ github.token }}
  python-version:
    description: The Python for patchkit and the probes. The job's own Python is left alone.
    default: "3.11"

outputs:
  exit-code:
    description: 0 passed, 1 failed, 2 bad usage or spec, 3 could not run
    value: ${{ steps.run.outputs.exit-code }}
  markdown:
    description: The path of the Markdown report
    value: ${{ steps.run.outputs.markdown }}
  junit:
    description: The path of the JUnit report. upgrade writes none.
    value: ${{ steps.run.outputs.junit }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      name: Install patchkit
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # `update-environment: false` leaves this out. Without it, the Python starts only where the
        # tool cache has its usual path, and so not in a container or on a self-hosted runner.
        export LD_LIBRARY_PATH=${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        home=$(mktemp -d "$RUNNER_TEMP/patchkit-XXXXXX")
        "$PYTHON" -m venv "$home/venv"
        "$home/venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        printf '%s\n' "home=$home" "libraries=$LD_LIBRARY_PATH" >>"$GITHUB_OUTPUT"

    - id: run
      name: Run patchkit
      shell: bash
      # Inputs arrive in variables, so that the shell never reads one as code.
      env:
        PATCHKIT_HOME: ${{ steps.install.outputs.home }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_TO: ${{ inputs.to }}
        INPUT_PATCHES: ${{ inputs.patches }}
        INPUT_PROBES: ${{ inputs.probes }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_PULL_REQUEST: ${{ inputs.pull-request }}
      run: |
        refuse() {
          echo "::error title=patchkit::$1"
          echo "exit-code=2" >>"$GITHUB_OUTPUT"
          exit 2
        }
        # add PREFIX TEXT: an argument for each line that is not blank.
        add() {
          while read -r line; do
            line=${line%$'\r'}
            [ -z "$line" ] || words+=("$1$line")
          done <<<"$2"
        }

        words=("$INPUT_COMMAND")
        case $INPUT_COMMAND in
        gate | upgrade) add --to= "$INPUT_TO" ;;
        verify) ;;
        *) refuse "command must be upgrade, gate or verify" ;;
        esac
        case $INPUT_PULL_REQUEST,$INPUT_COMMAND in
        false,* | true,upgrade) ;;
        *) refuse "pull-request must be false, or with upgrade true" ;;
        esac
        case $INPUT_PROBES in
        true) ;;
        false) words+=(--no-probes) ;;
        *) refuse "probes must be true or false" ;;
        esac
        add --target= "$INPUT_TARGET"
        add --patches= "$INPUT_PATCHES"
        add "" "$INPUT_ARGUMENTS"

        markdown=$PATCHKIT_HOME/report.md junit=$PATCHKIT_HOME/report.xml code=0
        if [ "$INPUT_COMMAND" = upgrade ]; then junit=; else words+=(--junit "$junit"); fi
        "$PATCHKIT_HOME/venv/bin/patchkit" "${words[@]}" --markdown "$markdown" || code=$?
        printf '%s\n' "exit-code=$code" "markdown=$markdown" "junit=$junit" >>"$GITHUB_OUTPUT"
        # The draft is what tells a person of an upgrade that has stopped.
        if [ "$INPUT_PULL_REQUEST,$code" = true,1 ] && [ -s "$markdown" ]; then code=0; fi
        exit "$code"

    - id: pull-request
      name: Open a pull request
      if: ${{ inputs.pull-request == 'true' }}
      shell: bash
      # A step of its own, so that the token is not in the environment of the probes.
      env:
        GH_TOKEN: ${{ inputs.token }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_PATCHES: ${{ inputs.patches }}
        REPORT: ${{ steps.run.outputs.markdown }}
        EXIT_CODE: ${{ steps.run.outputs.exit-code }}
      run: |
        folders=()
        while read -r line; do
          line=${line%$'\r'}
          case $line in "" | shipped) ;; *) folders+=(":(literal)$line") ;; esac
        done <<<"${INPUT_PATCHES:-patches}"
        bash "$GITHUB_ACTION_PATH/.ci/pull-request" \
          "$INPUT_TARGET" "$REPORT" "$EXIT_CODE" "$GITHUB_REF_NAME" "${folders[@]}"

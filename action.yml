name: patchkit
description: Check your patches against a new release, or prove them on their pins

inputs:
  command:
    description: gate or verify
    default: gate
  target:
    description: The distribution whose patches to check, such as vllm. verify may leave it out.
  to:
    description: For gate, one a line, each a version, latest, a range, a wheel or a folder
    default: latest
  patches:
    description: One a line, each a folder of patches or the word shipped
  probes:
    description: false reads the code and runs none of it
    default: "true"
  arguments:
    description: More arguments, one a line, such as --jobs=2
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
    description: The path of the JUnit report
    value: ${{ steps.run.outputs.junit }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      name: Install patchkit
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        home=$(mktemp -d "$RUNNER_TEMP/patchkit-XXXXXX")
        "$PYTHON" -m venv "$home/venv"
        "$home/venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        echo "home=$home" >>"$GITHUB_OUTPUT"

    - id: run
      name: Run patchkit
      shell: bash
      # Inputs arrive in variables, so that the shell never reads one as code.
      env:
        PATCHKIT_HOME: ${{ steps.install.outputs.home }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_TO: ${{ inputs.to }}
        INPUT_PATCHES: ${{ inputs.patches }}
        INPUT_PROBES: ${{ inputs.probes }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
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
        gate) add --to= "$INPUT_TO" ;;
        verify) ;;
        *) refuse "command must be gate or verify" ;;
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
        "$PATCHKIT_HOME/venv/bin/patchkit" "${words[@]}" --markdown "$markdown" --junit "$junit" ||
          code=$?
        printf '%s\n' "exit-code=$code" "markdown=$markdown" "junit=$junit" >>"$GITHUB_OUTPUT"
        exit "$code"

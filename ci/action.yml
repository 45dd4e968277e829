name: rngcert gate
description: Check torch.Generator on an installed PyTorch backend, and fail on any unexpected result.

inputs:
  device:
    description: The device to check, such as xla.
    required: true
  expect:
    description: The expectations file. It also names the profile to run.
    required: true
  baseline:
    description: The last release's JSON report. Its streams and claims must not have changed.
    default: ""
  arguments:
    description: More arguments for `rngcert run`, separated by white space, such as `-n 2`.
    default: ""
  artifact:
    description: >-
      The name under which to upload the reports. `{id}` stands for a few letters that differ for
      each use of the action, as two uploads cannot share a name. Empty uploads nothing.
    default: rngcert-report-{id}

outputs:
  reports:
    description: The folder that holds report.json, report.xml and report.html.
    value: ${{ steps.gate.outputs.reports }}
  artifact:
    description: The name under which the reports were uploaded.
    value: ${{ steps.gate.outputs.artifact }}

runs:
  using: composite
  steps:
    - name: Install rngcert beside the backend
      shell: bash
      run: python -m pip install "$GITHUB_ACTION_PATH/.."

    - name: Run the checks and the gate
      id: gate
      shell: bash
      env:
        RNGCERT_DEVICE: ${{ inputs.device }}
        RNGCERT_EXPECT: ${{ inputs.expect }}
        RNGCERT_BASELINE: ${{ inputs.baseline }}
        RNGCERT_ARGUMENTS: ${{ inputs.arguments }}
        RNGCERT_ARTIFACT: ${{ inputs.artifact }}
      run: bash "$GITHUB_ACTION_PATH/gate.sh"

    - name: Upload the reports
      if: always() && steps.gate.outputs.artifact != ''
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.gate.outputs.artifact }}
        path: ${{ steps.gate.outputs.reports }}

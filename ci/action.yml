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
    description: The name under which to upload the reports. Empty uploads nothing.
    default: rngcert-report

outputs:
  reports:
    description: The folder that holds report.json, report.xml and report.html.
    value: ${{ steps.gate.outputs.reports }}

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
      run: bash "$GITHUB_ACTION_PATH/gate.sh"

    - name: Upload the reports
      if: always() && inputs.artifact != '' && steps.gate.outputs.reports != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.gate.outputs.reports }}

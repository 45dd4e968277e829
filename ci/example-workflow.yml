# Gates a wheel that an earlier job built. Copy this file to .github/workflows/rng-gate.yml, and
# make the job that publishes depend on it.
name: RNG gate

on:
  workflow_call:
    inputs:
      wheel-artifact:
        description: The artifact that holds the wheel.
        type: string
        required: true

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest # Or a runner that has your hardware.
    timeout-minutes: 30
    env:
      PJRT_DEVICE: CPU
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      # Set both repository variables. Pin a commit: a better suite can fail what used to pass.
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.RNGCERT_REPOSITORY }}
          ref: ${{ vars.RNGCERT_COMMIT }}
          path: .rngcert
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - uses: actions/download-artifact@v8
        with:
          name: ${{ inputs.wheel-artifact }}
          path: wheel

      - name: Install the wheel and the torch that it was built for
        run: python -m pip install torch==2.9.0 wheel/*.whl

      - uses: ./.rngcert/ci
        with:
          device: xla
          expect: rng/expectations.toml
          baseline: rng/baseline.json
          arguments: -n 2

name: kind

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: kind-${{ github.ref }}
  cancel-in-progress: true

jobs:
  library:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      - uses: helm/kind-action@v1
        with:
          version: v0.31.0
          install_only: true
      - name: Run the scenario library on kind
        run: cargo run --locked --bin lbsim -- run --cluster kind

  chart:
    needs: library
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: azure/setup-helm@v4
      - uses: helm/kind-action@v1
        with:
          version: v0.31.0
          cluster_name: chart
      - name: Build and load the images
        run: |
          for target in lbsim-controller lbsim; do
            docker build --file controller/deploy/Dockerfile --target "$target" --tag "$target:ci" .
            kind load docker-image --name chart "$target:ci"
          done
      - name: Install the chart, with the fake cloud in its pod
        run: |
          kubectl create secret generic cloudscale --namespace kube-system --from-literal access-token=lbsim-cloudscale-token
          helm install lbsim controller/deploy/chart --namespace kube-system --values .github/kind/values.yaml --wait
      - name: A Service gets an address, and its deletion finishes
        run: |
          kubectl apply --filename .github/kind/service.yaml
          kubectl wait service/web --for 'jsonpath={.status.loadBalancer.ingress[0].ip}' --timeout 3m
          kubectl delete service/web --timeout 3m
      - name: Show the logs
        if: failure()
        run: |
          kubectl describe pods --namespace kube-system --selector app.kubernetes.io/instance=lbsim
          kubectl logs --namespace kube-system deployment/lbsim --all-containers

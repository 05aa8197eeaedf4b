name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # a test builds the commit of each earlier format
      - uses: actions/setup-go@v6
        with:
          go-version: "1.27"
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - name: Test, as root for the namespaces
        run: sudo env "PATH=$PATH" bash .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version: "1.27"
      - name: Demo
        run: go run . demo
      - name: Test
        if: ${{ !cancelled() }}
        run: go test -timeout 30m ./... # each sync on macOS waits for the drive itself

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version: "1.27"
      - name: Publish the archives
        uses: goreleaser/goreleaser-action@v7
        with:
          version: "~> v2"
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
      - uses: docker/setup-buildx-action@v4
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
      - id: image
        uses: docker/metadata-action@v6
        with:
          images: ghcr.io/${{ github.repository }}
          tags: type=semver,pattern={{version}}
      - name: Publish the image
        uses: docker/build-push-action@v7
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ steps.image.outputs.tags }}
          build-args: |
            VERSION=${{ steps.image.outputs.version }}
            REVISION=${{ github.sha }}
            SOURCE=${{ github.server_url }}/${{ github.repository }}
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - name: Add the npm tarballs of all platforms to the release
        run: |
          .ci/pack dist/npm --all >dist/npm-order
          gh release upload "$GITHUB_REF_NAME" dist/npm/*.tgz
        env:
          NPM_SCOPE: ${{ vars.NPM_SCOPE }}
          GH_TOKEN: ${{ secrets.GITHUB_TOKEN }}
      - name: Publish them, the launcher last
        if: vars.NPM_SCOPE != ''
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#*:}:_authToken" "$NPM_TOKEN"
          if [[ $GITHUB_REF_NAME == *-* ]]; then tag=next; else tag=latest; fi
          xargs -n 1 npm publish --access public --tag "$tag" <dist/npm-order
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}

name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  binary:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, file: wiki-linux-x64 }
          - { runner: ubuntu-24.04-arm, file: wiki-linux-arm64 }
          - { runner: macos-15-intel, file: wiki-macos-x64 }
          - { runner: macos-15, file: wiki-macos-arm64 }
          - { runner: windows-2025, file: wiki-windows-x64.exe }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.11
      - run: deno task compile --output=${{ matrix.file }}
      - run: deno task smoke
        env:
          WIKI_COMMAND: ${{ github.workspace }}/${{ matrix.file }}
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.file }}
          path: ${{ matrix.file }}

  package:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.11
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: deno task package
      - run: npm install --global --ignore-scripts ./whywiki-*.tgz
      - run: echo 'Why.' | wiki put why && wiki get why
        working-directory: ${{ runner.temp }}
      # The suite starts the command without a shell, which a batch file needs.
      - if: runner.os != 'Windows'
        run: deno task smoke
        env:
          WIKI_COMMAND: wiki
      - uses: actions/upload-artifact@v7
        with:
          name: package-${{ matrix.runner }}
          path: whywiki-*.tgz

  image:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.11
      - uses: hadolint/hadolint-action@v3.5.0
      - run: docker build -t whywiki .
      - name: Check that the container becomes healthy and requires a token
        run: |
          docker run -d --name wiki -p 8080:8080 --health-interval 1s whywiki
          timeout 60 sh -c 'until docker inspect wiki | grep -q "\"Status\": \"healthy\""; do sleep 1; done'
          test "$(curl -s -o /dev/null -w '%{http_code}' 127.0.0.1:8080/api/v1/pages)" = 401
          token=$(docker exec wiki wiki token add ci -json | jq -r .token)
          curl -fsS -H "Authorization: Bearer $token" 127.0.0.1:8080/api/v1/pages
          docker stop wiki
      - run: deno task smoke
        env:
          WIKI_COMMAND: ${{ github.workspace }}/tests/smoke/in_image.sh
      - run: docker save whywiki | gzip > whywiki-image.tar.gz
      - uses: actions/upload-artifact@v7
        with:
          name: image
          path: whywiki-image.tar.gz

  publish:
    if: github.ref_type == 'tag'
    needs: [binary, package, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: sha256sum wiki-* whywiki-* > SHA256SUMS
      - name: Push the image
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
          docker load -i whywiki-image.tar.gz
          docker tag whywiki "$image"
          docker login ghcr.io -u "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$image"
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes wiki-* whywiki-* SHA256SUMS

# Publishes the image, the chart and the single manifest for a tag such as v1.2.3, which must match package.json.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write

defaults:
  run:
    shell: bash

jobs:
  release:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - uses: azure/setup-helm@v4
      - uses: docker/setup-buildx-action@v3

      # A registry takes only lower-case names.
      - name: Name what is published
        run: |
          {
            echo "VERSION=${GITHUB_REF_NAME#v}"
            echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}"
            echo "CHARTS=oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
          } >> "$GITHUB_ENV"

      # All that can refuse the tag comes before the first push.
      - name: Build the chart and the manifests
        run: |
          npm ci
          npm run typecheck
          npx tsx scripts/release.ts "$GITHUB_REF_NAME" "$IMAGE" release
          helm lint release/chart
          helm package release/chart --destination release

      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Publish the image
        uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ env.IMAGE }}:${{ env.VERSION }}
          labels: org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}

      - name: Publish the chart and the manifests
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: |
          echo "$GH_TOKEN" | helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
          helm push "release/coder-sync-$VERSION.tgz" "$CHARTS"
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$PRERELEASE" \
            release/install.yaml release/crds.yaml "release/coder-sync-$VERSION.tgz"

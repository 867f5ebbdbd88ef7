ARG NODE_IMAGE=node:22-slim

# The result is plain JavaScript, so one native build serves every architecture, and none is emulated.
FROM --platform=$BUILDPLATFORM ${NODE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src src
COPY hooks hooks
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM ${NODE_IMAGE}
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
ENV NODE_ENV=production HOST="*"
# A number, so that Kubernetes can check runAsNonRoot. It is the image's `node`.
USER 1000:1000
EXPOSE 8080
ENTRYPOINT ["node", "dist/src/bin.js"]
CMD ["serve"]

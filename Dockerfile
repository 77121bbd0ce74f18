FROM denoland/deno:debian-2.9.11 AS build
WORKDIR /src
COPY deno.json deno.lock main.ts ./
COPY src src
COPY static static
RUN ["deno", "task", "compile"]

FROM debian:trixie-slim
# -git and -repo need git and ssh; the health check needs curl.
# hadolint ignore=DL3008
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates curl git openssh-client \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --create-home --uid 10001 wiki \
  && install -d -o wiki -g wiki -m 700 /data
COPY --from=build /src/wiki /usr/local/bin/wiki
USER 10001
ENV WIKI_ADDR=:8080 WIKI_DATA=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=5s CMD ["curl", "-fsS", "http://127.0.0.1:8080/healthz"]
ENTRYPOINT ["wiki"]

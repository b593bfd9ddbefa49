# From the top of the repository: docker build --file packaging/docker/Dockerfile --tag tailrace .
FROM debian:12-slim AS build
WORKDIR /src
COPY scripts scripts
RUN scripts/setup build package
COPY . .
RUN cmake --preset release && cmake --build --preset release --target tailrace
RUN cpack --config build/release/CPackConfig.cmake -B /packages

FROM debian:12-slim
RUN --mount=from=build,source=/packages,target=/packages \
  apt-get update && apt-get install --yes --no-install-recommends /packages/tailrace_*.deb \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o tailrace -g tailrace /var/lib/tailrace
USER tailrace
WORKDIR /var/lib/tailrace
VOLUME /var/lib/tailrace
# It refuses to start like this without TAILRACE_TOKEN.
ENV TAILRACE_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["tailrace"]
CMD ["serve"]

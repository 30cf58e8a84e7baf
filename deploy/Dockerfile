# The throng command, for a seed or an operator. From the root of a clone:
#
#   docker build -f deploy/Dockerfile -t throng .
#   docker run --rm -v meadow:/world throng operator init --world meadow
#   docker run -d -v meadow:/world --network host --restart unless-stopped throng
#
# On the host's network, peers see each other's true addresses, which they need in order to punch.
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 GOTOOLCHAIN=auto go build -trimpath -o /throng ./cmd/throng

FROM debian:stable-slim
RUN useradd --system --uid 4700 --create-home --home-dir /world throng
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /throng /usr/local/bin/
USER throng
WORKDIR /world
VOLUME /world
EXPOSE 4700/udp 4700/tcp
HEALTHCHECK CMD ["throng", "operator", "status"]
ENTRYPOINT ["throng"]
CMD ["operator", "run"]

# A static binary, root certificates and notices, with no shell and no root user.
FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .

ARG TARGETARCH
ARG VERSION
ARG DATE
ENV CGO_ENABLED=0 GOARCH=$TARGETARCH
# The image has no time zone files, so timetzdata puts them in the binary.
RUN cli=github.com/azqueueconnect/azqueue-connect/cli \
 && go build -trimpath -tags timetzdata -ldflags "-s -w -X $cli.version=$VERSION -X $cli.date=$DATE" -o /out/ ./cmd/azqueue-connect \
 && sh deploy/notices.sh > /out/THIRD_PARTY_NOTICES.txt \
 && mkdir /data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /
COPY --from=build --chown=65532:65532 /data /data
# send, receive and move hand the engine their config as a temporary file.
COPY --from=build --chown=65532:65532 /data /tmp
USER 65532:65532
WORKDIR /data
EXPOSE 4195
ENTRYPOINT ["/azqueue-connect"]

# From the repository's root: docker build -f deploy/Dockerfile -t medley .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /medley ./cmd/medley

# This image has NVRTC, cuBLASLt, cuFFT and NCCL, and the host brings the driver.
# For CPUs alone, debian:stable-slim will do.
FROM nvidia/cuda:12.8.1-runtime-ubuntu24.04
COPY --from=build /medley /usr/local/bin/medley
USER 65532
# Compiled kernels are kept here.
ENV XDG_CACHE_HOME=/tmp/cache
ENTRYPOINT ["medley"]

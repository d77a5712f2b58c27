FROM node:24-bookworm-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends busybox-static
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && scripts/stage-image /opt/berth

FROM node:24-bookworm-slim
# Many builds of lmutil ask for the loader by this name.
RUN mkdir -p /lib64 && ln -sf ld-linux-x86-64.so.2 /lib64/ld-lsb-x86-64.so.3
# The probe lends it to users' images, which may have no shell and no libraries.
COPY --from=build /bin/busybox /bin/busybox
COPY --from=build /opt/berth /opt/berth
ENV PATH=/opt/berth/bin:/usr/local/bin:/usr/bin:/bin
# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
ENTRYPOINT ["berth"]

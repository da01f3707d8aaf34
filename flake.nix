{
  description = "Cited web search and page reading for local models";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";

  outputs =
    { self, nixpkgs }:
    let
      inherit (nixpkgs) lib;
      manifest = (builtins.fromTOML (builtins.readFile ./Cargo.toml)).package;
      forEachSystem =
        make:
        lib.genAttrs [ "x86_64-linux" "aarch64-linux" "aarch64-darwin" ] (
          system: make nixpkgs.legacyPackages.${system} self.packages.${system}.default
        );

      # Only what the build and its tests read, so that a change to the docs rebuilds nothing.
      src = builtins.path {
        name = "source";
        path = ./.;
        filter =
          path: _:
          builtins.match "/(Cargo\\.(toml|lock)|(\\.cargo|src|tests|benches|packaging)(/.*)?)" (
            lib.removePrefix (toString ./.) path
          ) != null;
      };

      build =
        pkgs:
        pkgs.rustPlatform.buildRustPackage {
          pname = manifest.name;
          inherit (manifest) version;
          inherit src;
          cargoLock.lockFile = ./Cargo.lock;
          # Otherwise the Rust hook demands a system AWS-LC, which the TLS library is not built with.
          dontCargoUseSystemLibs = true;
          # The tests serve their stand-ins on loopback.
          __darwinAllowLocalNetworking = true;
          meta = {
            inherit (manifest) description homepage;
            license = lib.licenses.mit;
            mainProgram = manifest.name;
          };
        };
    in
    {
      packages = forEachSystem (pkgs: _: { default = build pkgs; });
      overlays.default = final: _prev: { agy-search = build final; };
      checks = forEachSystem (_: package: { inherit package; });
      devShells = forEachSystem (
        pkgs: package: {
          default = pkgs.mkShell {
            inputsFrom = [ package ];
            packages = [
              pkgs.cargo-deny
              pkgs.clippy
              pkgs.rustfmt
            ];
          };
        }
      );
    };
}

import { defineConfig } from 'vite';

export default defineConfig({
  // Relative addresses let a proxy serve Freshet under a path.
  base: './',
  // The Content-Security-Policy allows no data: addresses.
  build: { outDir: 'dist/console', assetsInlineLimit: 0, chunkSizeWarningLimit: 800 },
  server: { proxy: { '/v1': { target: process.env.FRESHET_URL ?? 'http://127.0.0.1:7070', changeOrigin: false } } },
});

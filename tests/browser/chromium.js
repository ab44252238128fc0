// Finds and starts a headless Chromium.

import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

export function chromiumPath() {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const names = ['chromium', 'chromium-browser', 'google-chrome'];
  return process.env.CHROMIUM || names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
}

export function launch() {
  const executablePath = chromiumPath();
  if (!executablePath) throw new Error('There is no Chromium on PATH: run scripts/install-browser');
  // Playwright turns off background networking, updates and sync by itself.
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

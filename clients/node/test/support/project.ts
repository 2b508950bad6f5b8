import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { PACKAGE } from './server.js';

/** Returns the program's output, which is also in the error if it fails. */
export function run(cwd: string, program: string, ...words: string[]): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(program, words, { cwd }, (error, output) => {
      if (error) reject(new Error(`${error.message}\n${output}`));
      else resolve(output.trim());
    });
  });
}

/** An empty project with the output of `npm pack` installed. It needs no network. */
export async function projectWithPackage(): Promise<string> {
  const project = mkdtempSync(join(tmpdir(), 'redis-jwt-project-'));
  writeFileSync(join(project, 'package.json'), '{ "private": true }');
  const manifest = readFileSync(join(PACKAGE, 'package.json'), 'utf8');
  const { dependencies } = JSON.parse(manifest) as { dependencies: object };
  const folders = Object.keys(dependencies).map((name) => join(PACKAGE, 'node_modules', name));

  const tarballs = [await run(project, 'npm', 'pack', '--silent', PACKAGE)];
  for (const [index, folder] of folders.entries()) {
    // Not `npm pack`, which would run the dependency's own build.
    const tarball = `dependency-${index}.tgz`;
    await run(project, 'tar', '-czf', tarball, '-C', dirname(folder), basename(folder));
    tarballs.push(tarball);
  }
  await run(project, 'npm', 'install', '--offline', '--no-audit', ...tarballs);
  return project;
}

/** Gives the project packages that an application would install itself. */
export function lend(project: string, ...names: string[]): void {
  for (const name of names) {
    const link = join(project, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(PACKAGE, 'node_modules', name), link);
  }
}

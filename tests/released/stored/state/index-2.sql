BEGIN TRANSACTION;
CREATE TABLE runs (
    id TEXT PRIMARY KEY, started TEXT, verdict TEXT, agent TEXT, model TEXT, branch TEXT, label TEXT, series TEXT,
    attempt INTEGER, rules TEXT, counts INTEGER);
INSERT INTO "runs" VALUES('20261229-085006-38035015','2026-12-29T08:50:06.127164+00:00','blocked','codex','small','main','right',NULL,NULL,' suite-failed ',1);
INSERT INTO "runs" VALUES('20261229-085005-82a00261','2026-12-29T08:50:05.375540+00:00','passed','codex',NULL,'main','right',NULL,NULL,'  ',0);
INSERT INTO "runs" VALUES('20261229-085007-401d8ae6','2026-12-29T08:50:08.001179+00:00','blocked',NULL,NULL,'main',NULL,NULL,NULL,' forbidden-path ',1);
CREATE TABLE state (stamp INTEGER, ids TEXT, unreadable TEXT);
INSERT INTO "state" VALUES(0,'20261229-085005-82a00261/20261229-085006-38035015/20261229-085007-401d8ae6','');
CREATE TABLE summaries (id TEXT PRIMARY KEY, summary TEXT);
INSERT INTO "summaries" VALUES('20261229-085006-38035015','{"id": "20261229-085006-38035015", "verdict": "blocked", "started": "2026-12-29T08:50:06.127164+00:00", "subject": "worktree", "ref": null, "branch": "main", "tree": "e960f7ebc06cb9e074c21f8c79929beaa90a5c40", "base": "f0d97cbea81437e65c10cb621d0a9385e1e0a67f", "partial": false, "empty": false, "seconds": 0.365, "agent": "codex", "model": "small", "series": null, "attempt": null, "rules": ["suite-failed"], "headline": "`grep -q sum cart.py` exited with status 1.", "label": "right", "cause": "wrong total"}');
INSERT INTO "summaries" VALUES('20261229-085005-82a00261','{"id": "20261229-085005-82a00261", "verdict": "passed", "started": "2026-12-29T08:50:05.375540+00:00", "subject": "worktree", "ref": null, "branch": "main", "tree": "9f043925ec79bf0c78294d3df59671d52c8f1a60", "base": "f0d97cbea81437e65c10cb621d0a9385e1e0a67f", "partial": false, "empty": true, "seconds": 0.341, "agent": "codex", "model": null, "series": null, "attempt": null, "rules": [], "headline": "", "label": "right", "cause": ""}');
INSERT INTO "summaries" VALUES('20261229-085007-401d8ae6','{"id": "20261229-085007-401d8ae6", "verdict": "blocked", "started": "2026-12-29T08:50:08.001179+00:00", "subject": "worktree", "ref": null, "branch": "main", "tree": "e95ac8c0cf7f1da049abb07ecc57bf0954a80ed1", "base": "f0d97cbea81437e65c10cb621d0a9385e1e0a67f", "partial": true, "empty": false, "seconds": 0.173, "agent": null, "model": null, "series": null, "attempt": null, "rules": ["forbidden-path"], "headline": "Forbidden path, added.", "label": null, "cause": ""}');
CREATE INDEX by_time ON runs (started);
COMMIT;

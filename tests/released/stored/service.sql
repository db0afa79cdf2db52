BEGIN TRANSACTION;
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('b23435d6-7701-4dfa-bf7a-27364078b568','1',1798534213000,1798534213000,'verify-gate');
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
INSERT INTO "operation_outputs" VALUES('event:4c9423a5cc0603e739c9b9dc2f2345b7639992c5e2cad85eb1b9b68fae06dd0c',1,'routing','null',NULL,NULL,1798534215045,1798534215086,'portable_json','verify-gate',1798534215000);
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('B555511F8F59C9DDFDD0F56F0675B3D4','events',NULL,4,NULL,NULL,1,1,0.25,1798534213000,1798534213772,'verify-gate',1,NULL,NULL,NULL);
INSERT INTO "queues" VALUES('2526C73506BE761B49AA3C573CED1923','jobs',NULL,2,NULL,NULL,1,1,0.25,1798534213000,1798534213783,'verify-gate',2,NULL,NULL,NULL);
INSERT INTO "queues" VALUES('B2AD6C50FA58049088F7467541CFB038','chores',NULL,NULL,NULL,NULL,1,0,1.0,1798534213000,1798534213788,'verify-gate',NULL,NULL,NULL,NULL);
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE verify_gate_about (
	version INTEGER NOT NULL,
	created DOUBLE NOT NULL,
	PRIMARY KEY (version)
);
INSERT INTO "verify_gate_about" VALUES(1,1.79853421368300318717e+09);
CREATE TABLE verify_gate_jobs (
	id TEXT NOT NULL,
	repository TEXT NOT NULL,
	number INTEGER NOT NULL,
	head TEXT NOT NULL,
	kind TEXT NOT NULL,
	automation JSON NOT NULL,
	is_trusted BOOLEAN NOT NULL,
	is_fork BOOLEAN NOT NULL,
	target TEXT NOT NULL,
	grants JSON NOT NULL,
	state TEXT NOT NULL,
	why_unwanted TEXT,
	summary TEXT NOT NULL,
	detail TEXT NOT NULL,
	cost DOUBLE NOT NULL,
	allowance DOUBLE NOT NULL,
	attempts INTEGER NOT NULL,
	holder TEXT,
	created DOUBLE NOT NULL,
	started DOUBLE,
	finished DOUBLE,
	is_reported BOOLEAN NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "verify_gate_jobs" VALUES('43db40cf3c24035672d3','team/shop',1,'8bfa9b81b00ec86e3c009b5b6a513b48c0071523','review','{"run": "review", "events": ["opened", "pushed", "ready", "labeled", "review_requested"], "repositories": ["*"], "base_branches": ["*"], "skip_authors": [], "drafts": false, "labels": null, "model": null, "base_url": null, "max_budget": 5, "timeout_minutes": 30, "network": false, "pass_env": [], "readable": []}',0,0,'main','[]','running',NULL,'','',0.0,0.0,1,'d1daac464360e73e',1.79853421507000017171e+09,1798534215.31502,NULL,0);
CREATE TABLE verify_gate_leases (
	name TEXT NOT NULL,
	holder TEXT NOT NULL,
	expires DOUBLE NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "verify_gate_leases" VALUES('worker:host-13563-c3a1a5','9993067abb33c1f2',1.79853424368899798392e+09);
INSERT INTO "verify_gate_leases" VALUES('review:team/shop#1','d1daac464360e73e',1.79853424529401826857e+09);
CREATE TABLE verify_gate_pulls (
	repository TEXT NOT NULL,
	number INTEGER NOT NULL,
	seen JSON NOT NULL,
	PRIMARY KEY (repository, number)
);
INSERT INTO "verify_gate_pulls" VALUES('team/shop',1,'{"head": "8bfa9b81b00ec86e3c009b5b6a513b48c0071523", "base_branch": "main", "is_draft": false, "labels": [], "reviewers": [], "updated": 1798534213.0}');
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_input" VALUES('reporting:120:14987785','{"namedArgs":{},"positionalArgs":["reporting"]}',1798534213000);
INSERT INTO "workflow_input" VALUES('tidying:3600:499592','{"namedArgs":{},"positionalArgs":["tidying"]}',1798534213000);
INSERT INTO "workflow_input" VALUES('event:4c9423a5cc0603e739c9b9dc2f2345b7639992c5e2cad85eb1b9b68fae06dd0c','{"namedArgs":{},"positionalArgs":[{"id":"4c9423a5cc0603e739c9b9dc2f2345b7639992c5e2cad85eb1b9b68fae06dd0c","repository":"team/shop","number":1,"trigger":"opened","head":"8bfa9b81b00ec86e3c009b5b6a513b48c0071523","updated":1798534213.0,"sender":"author","names":[]}]}',1798534213000);
INSERT INTO "workflow_input" VALUES('job:43db40cf3c24035672d3','{"namedArgs":{},"positionalArgs":["43db40cf3c24035672d3"]}',1798534215000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_output" VALUES('event:4c9423a5cc0603e739c9b9dc2f2345b7639992c5e2cad85eb1b9b68fae06dd0c','null',NULL,1798534215000);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('reporting:120:14987785','ENQUEUED','chores',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798534213000,1798534213000,NULL,NULL,NULL,NULL,0,'chores',NULL,NULL,NULL,NULL,'reporting',0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'verify-gate','019ccde3-7321-4d24-8e1a-56d10ad5d8ba',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('tidying:3600:499592','ENQUEUED','chores',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798534213000,1798534213000,NULL,NULL,NULL,NULL,0,'chores',NULL,NULL,NULL,NULL,'tidying',0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'verify-gate','6c94259f-395a-4600-a87f-93e5edb19936',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('event:4c9423a5cc0603e739c9b9dc2f2345b7639992c5e2cad85eb1b9b68fae06dd0c','SUCCESS','events',NULL,NULL,NULL,NULL,NULL,NULL,'host-13563-c3a1a5',1798534213000,1798534215000,'1',NULL,NULL,NULL,1,'events',NULL,NULL,NULL,1798534215000,NULL,0,'team/shop',NULL,NULL,NULL,'portable_json',NULL,0,0,1798534215000,'null',NULL,NULL,0,'verify-gate','06428f77-9f78-4090-8168-a9520cf67fec',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('job:43db40cf3c24035672d3','PENDING','jobs',NULL,NULL,NULL,NULL,NULL,NULL,'host-13563-c3a1a5',1798534215000,1798534215000,'1',NULL,NULL,NULL,1,'jobs',NULL,NULL,NULL,1798534215000,NULL,0,'team/shop',NULL,'dac1a075-58df-4e4b-970d-cf6acdfb1c21',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'verify-gate','dadde484-d2d5-4742-b6a5-4a9055b4b77b',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX ix_verify_gate_jobs_created ON verify_gate_jobs (created);
CREATE INDEX ix_verify_gate_jobs_is_reported ON verify_gate_jobs (is_reported);
CREATE INDEX verify_gate_jobs_by_pull ON verify_gate_jobs (repository, number);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
COMMIT;

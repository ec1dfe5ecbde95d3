BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'TransL');
INSERT INTO "studies" VALUES(2,'TransA');
INSERT INTO "studies" VALUES(3,'TransE');
INSERT INTO "studies" VALUES(4,'GTransA');
INSERT INTO "studies" VALUES(5,'GTransL');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MAXIMIZE',1,0);
INSERT INTO "study_directions" VALUES(2,'MAXIMIZE',2,0);
INSERT INTO "study_directions" VALUES(3,'MAXIMIZE',3,0);
INSERT INTO "study_directions" VALUES(4,'MAXIMIZE',4,0);
INSERT INTO "study_directions" VALUES(5,'MAXIMIZE',5,0);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'pykeen_group_setup','{"data": "5e808e22046f0ea46071b587f22f15db39e719b5154fc37d63520225d4e0a698", "direction": "maximize", "model": "TransL", "loss": "CrossEntropyLoss", "optimizer": "Adam", "training_loop": "SharedNegativesTrainingLoop", "stopper": "NopStopper", "evaluator": "IndexedEvaluator", "metric": "both.realistic.inverse_harmonic_mean_rank", "model_kwargs": {"random_seed": 0}, "model_kwargs_ranges": {"embedding_dim": {"type": "int", "low": 16, "high": 256, "q": 16}, "power_norm": {"type": "bool"}, "self_logit": {"type": "float", "low": 0.0, "high": 8.0}}, "optimizer_kwargs_ranges": {"lr": {"type": "float", "low": 0.0003, "high": 0.1, "log": true}}, "training_kwargs": {"num_epochs": 1, "batch_size": 256}, "filter_validation_when_testing": true, "heartbeat": 15}');
INSERT INTO "study_user_attributes" VALUES(2,2,'pykeen_group_setup','{"data": "5e808e22046f0ea46071b587f22f15db39e719b5154fc37d63520225d4e0a698", "direction": "maximize", "model": "TransA", "loss": "CrossEntropyLoss", "optimizer": "Adam", "training_loop": "SharedNegativesTrainingLoop", "stopper": "NopStopper", "evaluator": "IndexedEvaluator", "metric": "both.realistic.inverse_harmonic_mean_rank", "model_kwargs": {"random_seed": 0, "mu": 0.5, "min_margin": 0.25, "scoring_fct_norm": 2}, "model_kwargs_ranges": {"embedding_dim": {"type": "int", "low": 16, "high": 256, "q": 16}, "scoring_fct_norm": {"type": "int", "low": 1, "high": 2}, "mu": {"type": "float", "low": 0.0, "high": 1.0}, "min_margin": {"type": "float", "low": 0.05, "high": 4.0, "log": true}}, "optimizer_kwargs_ranges": {"lr": {"type": "float", "low": 0.0003, "high": 0.1, "log": true}}, "training_kwargs": {"num_epochs": 1, "batch_size": 256}, "filter_validation_when_testing": true, "heartbeat": 15}');
INSERT INTO "study_user_attributes" VALUES(3,3,'pykeen_group_setup','{"data": "3eff746116864ddacab67b0a698e4f1b57028c9969b1beee3aec5a470ffe517b", "direction": "maximize", "model": "TransE", "loss": "CrossEntropyLoss", "optimizer": "Adam", "training_loop": "SharedNegativesTrainingLoop", "stopper": "NopStopper", "evaluator": "IndexedEvaluator", "metric": "both.realistic.inverse_harmonic_mean_rank", "model_kwargs": {"random_seed": 0}, "model_kwargs_ranges": {"embedding_dim": {"type": "int", "low": 16, "high": 256, "q": 16}, "scoring_fct_norm": {"type": "int", "low": 1, "high": 2}}, "optimizer_kwargs_ranges": {"lr": {"type": "float", "low": 0.0003, "high": 0.1, "log": true}}, "training_kwargs": {"num_epochs": 1, "batch_size": 256}, "filter_validation_when_testing": true, "heartbeat": 15}');
INSERT INTO "study_user_attributes" VALUES(4,4,'pykeen_group_setup','{"data": "3b0844917de957fd86f20420b62a3f110eef138ac476388364ff7d6c8dbae4fd", "direction": "maximize", "model": "GTransA", "loss": "CrossEntropyLoss", "optimizer": "Adam", "training_loop": "SharedNegativesTrainingLoop", "stopper": "NopStopper", "evaluator": "GroupEvaluator", "metric": "new.filtered.both.realistic.inverse_harmonic_mean_rank", "model_kwargs": {"random_seed": 0, "mu": 0.5, "min_margin": 0.25, "scoring_fct_norm": 2}, "model_kwargs_ranges": {"embedding_dim": {"type": "int", "low": 16, "high": 256, "q": 16}, "scoring_fct_norm": {"type": "int", "low": 1, "high": 2}, "mu": {"type": "float", "low": 0.0, "high": 1.0}, "min_margin": {"type": "float", "low": 0.05, "high": 4.0, "log": true}, "delta": {"type": "float", "low": 0.0, "high": 1.0}}, "optimizer_kwargs_ranges": {"lr": {"type": "float", "low": 0.0003, "high": 0.1, "log": true}}, "training_kwargs": {"num_epochs": 1, "batch_size": 256}, "filter_validation_when_testing": true, "heartbeat": 15}');
INSERT INTO "study_user_attributes" VALUES(5,5,'pykeen_group_setup','{"data": "3b0844917de957fd86f20420b62a3f110eef138ac476388364ff7d6c8dbae4fd", "direction": "maximize", "model": "GTransL", "loss": "CrossEntropyLoss", "optimizer": "Adam", "training_loop": "SharedNegativesTrainingLoop", "stopper": "NopStopper", "evaluator": "GroupEvaluator", "metric": "new.filtered.both.realistic.inverse_harmonic_mean_rank", "model_kwargs": {"random_seed": 0}, "model_kwargs_ranges": {"hidden_dim": {"type": "int", "low": 3, "high": 6, "scale": "power_two"}, "num_windows": {"type": "int", "low": 2, "high": 12}, "penalty": {"type": "float", "low": 1.0, "high": 100.0, "log": true}}, "optimizer_kwargs": {"lr": 0.0003}, "optimizer_kwargs_ranges": {"lr": {"type": "float", "low": 0.0003, "high": 0.1, "log": true}}, "training_kwargs": {"num_epochs": 2, "batch_size": 256}, "filter_validation_when_testing": true, "heartbeat": 15}');
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_heartbeats" VALUES(1,1,'2027-01-08 06:12:45');
INSERT INTO "trial_heartbeats" VALUES(2,2,'2027-01-08 06:12:47');
INSERT INTO "trial_heartbeats" VALUES(3,3,'2027-01-08 06:12:48');
INSERT INTO "trial_heartbeats" VALUES(4,4,'2027-01-08 06:12:48');
INSERT INTO "trial_heartbeats" VALUES(5,5,'2027-01-08 06:12:49');
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_params" VALUES(1,1,'model.embedding_dim',144.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 16, "low": 16, "high": 256}}');
INSERT INTO "trial_params" VALUES(2,1,'model.power_norm',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true, false]}}');
INSERT INTO "trial_params" VALUES(3,1,'model.self_logit',3.0915078304215085,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.0, "high": 8.0, "log": false}}');
INSERT INTO "trial_params" VALUES(4,1,'optimizer.lr',0.019549077797113141,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.0003, "high": 0.1, "log": true}}');
INSERT INTO "trial_params" VALUES(5,2,'model.embedding_dim',144.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 16, "low": 16, "high": 256}}');
INSERT INTO "trial_params" VALUES(6,2,'optimizer.lr',0.0081288258822440791,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.0003, "high": 0.1, "log": true}}');
INSERT INTO "trial_params" VALUES(7,3,'model.embedding_dim',144.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 16, "low": 16, "high": 256}}');
INSERT INTO "trial_params" VALUES(8,3,'model.scoring_fct_norm',2.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 1, "high": 2}}');
INSERT INTO "trial_params" VALUES(9,3,'optimizer.lr',0.00087496930815868159,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.0003, "high": 0.1, "log": true}}');
INSERT INTO "trial_params" VALUES(10,4,'model.embedding_dim',144.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 16, "low": 16, "high": 256}}');
INSERT INTO "trial_params" VALUES(11,4,'model.delta',0.56796489689262542,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.0, "high": 1.0, "log": false}}');
INSERT INTO "trial_params" VALUES(12,4,'optimizer.lr',0.00087496930815868159,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.0003, "high": 0.1, "log": true}}');
INSERT INTO "trial_params" VALUES(13,5,'model.hidden_dim',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [8, 16, 32, 64]}}');
INSERT INTO "trial_params" VALUES(14,5,'model.num_windows',9.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 2, "high": 12}}');
INSERT INTO "trial_params" VALUES(15,5,'model.penalty',14.78017311360508,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 1.0, "high": 100.0, "log": true}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,1,0,0.088253609836101532,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,0.13560852408409119,'FINITE');
INSERT INTO "trial_values" VALUES(3,3,0,0.27722138166427612,'FINITE');
INSERT INTO "trial_values" VALUES(4,4,0,0.5,'FINITE');
INSERT INTO "trial_values" VALUES(5,5,0,0.81770831346511841,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-08 06:12:45.293119','2027-01-08 06:12:47.526471');
INSERT INTO "trials" VALUES(2,0,2,'COMPLETE','2027-01-08 06:12:47.734776','2027-01-08 06:12:47.934858');
INSERT INTO "trials" VALUES(3,0,3,'COMPLETE','2027-01-08 06:12:48.119545','2027-01-08 06:12:48.367044');
INSERT INTO "trials" VALUES(4,0,4,'COMPLETE','2027-01-08 06:12:48.578742','2027-01-08 06:12:48.978929');
INSERT INTO "trials" VALUES(5,0,5,'COMPLETE','2027-01-08 06:12:49.190208','2027-01-08 06:12:50.031199');
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
COMMIT;

mod authoring;
